"""A camera mounted on its side or upside down."""

from dataclasses import dataclass

import cv2
import numpy as np

from yolov14_core.camera import Camera
from yolov14_core.errors import SettingError
from yolov14_core.picture import Image
from yolov14_core.render.rendered import Boxes, Rendered, as_boxes

# A camera that rolls clockwise sees the world turn the other way.
_TURNS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}


@dataclass(frozen=True)
class Turned:
    """The same pixels, as a camera with this roll records them. The roll is declared."""

    roll: int = 90

    def __post_init__(self) -> None:
        if self.roll % 360 not in _TURNS:
            raise SettingError(f"A picture can be turned by 90, 180 or 270 degrees, not by {self.roll}.")

    def __call__(self, image: Image, boxes: Boxes, rng: np.random.Generator) -> Rendered:
        height, width = image.shape[:2]
        x0, y0, x1, y1 = as_boxes(boxes).T
        for _ in range(self.roll % 360 // 90):
            x0, y0, x1, y1, width, height = y0, width - x1, y1, width - x0, height, width
        turned = np.asarray(cv2.rotate(image, _TURNS[self.roll % 360]), np.uint8)
        return Rendered.exact(turned, np.stack([x0, y0, x1, y1], axis=1), Camera(roll=self.roll))
