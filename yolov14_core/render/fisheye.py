"""A true wide fisheye."""

from dataclasses import dataclass

import numpy as np

from yolov14_core.camera import Camera
from yolov14_core.camera.gravity import gravity_at
from yolov14_core.camera.lenses import KannalaBrandt, Lens
from yolov14_core.camera.settings import MOUNT_PITCHES
from yolov14_core.picture import Image, Size
from yolov14_core.render.poster import Poster, Sensor, Stage
from yolov14_core.render.rendered import Boxes, Range, Rendered, draw


@dataclass(frozen=True)
class Fisheye:
    """The picture hangs upright in the world, off the lens's axis. All angles are in degrees."""

    size: Size = (1280, 1280)
    fov: float = 190.0
    """Of the image circle. Outside it the output is black."""
    lens: Lens | None = None
    """Any lens, calibrated at `size`. By default an equidistant one whose circle just fits."""
    mount: str = "forward"
    pitch: Range | None = None
    """Overrides `mount`."""
    roll: Range = 0.0
    off_axis: Range = 50.0
    """Between the optical axis and the picture's centre."""
    around: Range = (0.0, 360.0)
    """Which way off the axis, clockwise in the output: 0 is to the right."""
    picture_fov: Range = 70.0
    """What the picture's longer side spans."""
    view: str = "fisheye"

    def __call__(self, image: Image, boxes: Boxes, rng: np.random.Generator) -> Rendered:
        return self.stage(image, rng).photograph(boxes)

    def stage(self, image: Image, rng: np.random.Generator) -> Stage:
        pitch = draw(MOUNT_PITCHES[self.mount] if self.pitch is None else self.pitch, rng)
        roll = draw(self.roll, rng)
        off, around = np.radians([draw(self.off_axis, rng), draw(self.around, rng)])
        direction = np.array([np.sin(off) * np.cos(around), np.sin(off) * np.sin(around), np.cos(off)])
        poster = Poster.facing(image, direction, np.array(gravity_at(roll, pitch)), draw(self.picture_fov, rng))
        lens = self.lens or self._equidistant()
        tilt = {"mount": self.mount} if self.pitch is None else {"pitch": pitch}
        camera = Camera.from_lens(lens, self.size, view=self.view, roll=roll, **tilt)
        return Stage(poster, Sensor(lens, self.size, self.fov), camera)

    def _equidistant(self) -> Lens:
        focal = min(self.size) / float(np.radians(self.fov))
        return KannalaBrandt(focal, focal, (self.size[0] - 1) / 2, (self.size[1] - 1) / 2, distortion=(0.0,) * 4)
