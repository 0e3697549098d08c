"""A 360° equirectangular panorama."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from yolov14_core.camera import Camera
from yolov14_core.camera.lenses import Equirectangular
from yolov14_core.picture import Image
from yolov14_core.render.outlines import ELLIPSE, RECTANGLE, Points, trace
from yolov14_core.render.poster import Poster, Sensor, Stage
from yolov14_core.render.rendered import Boxes, Range, Rendered, as_boxes, draw


@dataclass(frozen=True)
class Panorama:
    """The picture hangs upright on the sphere. A box across the seam keeps its width, with its centre in the image."""

    width: int = 2048
    """The height is half of it."""
    place: Literal["seam", "middle", "anywhere"] = "seam"
    """`seam` cuts through one of the objects. For one seed, the places differ only by a shift of whole pixels."""
    latitude: Range = (-50.0, 50.0)
    """Degrees of the picture's centre above the horizon."""
    picture_fov: Range = 90.0
    """Degrees that the picture's longer side spans."""

    def __call__(self, image: Image, boxes: Boxes, rng: np.random.Generator) -> Rendered:
        poster, sensor, camera = self.stage(image, rng)
        tight, regions = (_carry(poster, sensor, trace(as_boxes(boxes), shape)) for shape in (ELLIPSE, RECTANGLE))
        shift = self._shift(tight, rng)
        return Rendered(
            np.roll(poster.paint(sensor), shift, axis=1),
            self._shifted(tight, shift),
            self._shifted(regions, shift),
            np.ones(len(tight)),
            camera,
        )

    def stage(self, image: Image, rng: np.random.Generator) -> Stage:
        """With the picture in the middle, whatever `place` says."""
        size = (self.width, self.width // 2)
        sensor = Sensor(Equirectangular.covering(size), size)
        latitude = np.radians(draw(self.latitude, rng))
        direction = np.array([0.0, -np.sin(latitude), np.cos(latitude)])
        poster = Poster.facing(image, direction, np.array([0.0, 1.0, 0.0]), draw(self.picture_fov, rng))
        return Stage(poster, sensor, Camera.from_lens(sensor.lens, size, view="panoramic"))

    def _shift(self, boxes: Boxes, rng: np.random.Generator) -> int:
        which, where = rng.random(2)
        if self.place != "seam":
            return int(where * self.width) if self.place == "anywhere" else 0
        if not len(boxes):
            return self.width // 2
        left, _, right, _ = boxes[int(which * len(boxes))]
        return -round(left + (0.3 + 0.4 * where) * (right - left))

    def _shifted(self, boxes: Boxes, shift: int) -> Boxes:
        halves = (boxes[:, 2] - boxes[:, 0]) / 2
        centres = np.where(2 * halves < self.width, (boxes[:, 0] + halves + shift) % self.width, halves)
        return np.stack([centres - halves, boxes[:, 1], centres + halves, boxes[:, 3]], axis=1)


def _carry(poster: Poster, sensor: Sensor, outlines: Points) -> Boxes:
    """The box around each outline. One that goes round a pole spans the whole width, up to that pole."""
    width, height = sensor.size
    pixels = sensor.lens.project(poster.rays(np.concatenate([outlines, outlines[:, :1]], axis=1)))[0] + 0.5
    x, y = np.unwrap(pixels[..., 0], period=width, axis=1), pixels[..., 1]
    boxes = np.stack([x.min(axis=1), y.min(axis=1), x.max(axis=1), y.max(axis=1)], axis=1)
    polar, north = np.abs(x[:, -1] - x[:, 0]) > width / 2, y.mean(axis=1) < height / 2
    boxes[polar, 0], boxes[polar, 2] = 0, width
    boxes[polar & north, 1], boxes[polar & ~north, 3] = 0, height
    return boxes
