"""The view from a drone."""

from dataclasses import dataclass

import numpy as np

from yolov14_core.camera import Camera
from yolov14_core.camera.gravity import gravity_at
from yolov14_core.camera.lenses import Pinhole
from yolov14_core.picture import Image, Size
from yolov14_core.render.poster import Poster, Sensor, Stage
from yolov14_core.render.rendered import Boxes, Range, Rendered, draw


@dataclass(frozen=True)
class Aerial:
    """The picture stands on the ground, far below a pinhole camera that looks down at it.

    Its objects come out small and foreshortened, and lean away from the nadir. Their tops stay unseen.
    """

    size: Size = (1920, 1080)
    fov: float = 70.0
    """Degrees across the output's width."""
    pitch: Range = -35.0
    roll: Range = 0.0
    span: Range = (0.25, 0.4)
    """The picture's longer side before foreshortening, as a share of the output's width."""
    lean: float = 0.0
    """Degrees that the picture leans back. At 90 it lies on the ground."""
    view: str = "drone"

    def __call__(self, image: Image, boxes: Boxes, rng: np.random.Generator) -> Rendered:
        return self.stage(image, rng).photograph(boxes)

    def stage(self, image: Image, rng: np.random.Generator) -> Stage:
        width, height = self.size
        focal = width / 2 / float(np.tan(np.radians(self.fov / 2)))
        lens = Pinhole(focal, focal, (width - 1) / 2, (height - 1) / 2)
        pitch, roll, side = draw(self.pitch, rng), draw(self.roll, rng), draw(self.span, rng) * width
        extent = side * np.array(image.shape[1::-1]) / max(image.shape[:2])
        room = np.maximum(np.array(self.size) - 1.2 * extent, 0) / 2
        centre = np.append(rng.uniform(-room, room), focal)
        right = np.array([np.cos(np.radians(roll)), -np.sin(np.radians(roll)), 0.0])
        down = np.array(gravity_at(roll, pitch + self.lean))
        poster = Poster.place(image, centre / focal, right, down, side / focal)
        camera = Camera.from_lens(lens, self.size, view=self.view, pitch=pitch, roll=roll)
        return Stage(poster, Sensor(lens, self.size), camera)
