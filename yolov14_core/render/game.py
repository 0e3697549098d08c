"""The paper's game stylisation."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from yolov14_core.camera import Camera
from yolov14_core.picture import Image
from yolov14_core.render.rendered import Boxes, Range, Rendered, as_boxes, draw

_LEVELS = np.arange(256)


@dataclass(frozen=True)
class Game:
    """Posterise, sharpen, saturate, then raise the contrast, clipping to 8 bits after each step."""

    bits: tuple[int, int] = (3, 6)
    """The fewest and the most top bits that each channel keeps."""
    blur_sigma: float = 2.0
    saturation: Range = (1.5, 1.8)
    contrast: Range = (1.2, 1.8)

    def __call__(self, image: Image, boxes: Boxes, rng: np.random.Generator) -> Rendered:
        bits = int(rng.integers(*self.bits, endpoint=True))
        saturation, contrast = draw(self.saturation, rng), draw(self.contrast, rng)
        flat = image & np.uint8(256 - (256 >> bits))
        sharp = cv2.addWeighted(flat, 2, cv2.GaussianBlur(flat, (0, 0), self.blur_sigma), -1, 0)
        table = _to_bytes(np.stack([_LEVELS, _LEVELS * saturation, _LEVELS], axis=1)[None])
        vivid = cv2.cvtColor(cv2.LUT(cv2.cvtColor(sharp, cv2.COLOR_BGR2HSV), table), cv2.COLOR_HSV2BGR)
        mean = sum(cv2.mean(vivid)) / 3
        styled = cv2.LUT(vivid, _to_bytes(mean + (_LEVELS - mean) * contrast))
        return Rendered.exact(np.asarray(styled), as_boxes(boxes), Camera())


def _to_bytes(values: NDArray[Any]) -> NDArray[np.uint8]:
    return np.clip(np.rint(values), 0, 255).astype(np.uint8)
