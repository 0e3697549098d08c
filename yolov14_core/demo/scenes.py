"""A ceiling fisheye, a tilted panoramic camera and a banking drone, each looking at photos that stand on a lawn.

The photos come with scikit-image. `astronaut` is NASA's and in the public domain. The others are CC0: `camera` by
Lav Varshney, `chelsea` by Stefan van der Walt, `coffee` by Rachel Michetti, and the `grass` texture.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from yolov14_core.camera import Camera
from yolov14_core.camera.gravity import Gravity, gravity_at
from yolov14_core.camera.lenses import Equirectangular, KannalaBrandt, Pinhole
from yolov14_core.errors import InputError
from yolov14_core.picture import ArrayPicture, Image
from yolov14_core.render.poster import Poster, Sensor

Placement = tuple[str, float, float, float]
"""A photo's name, then its compass bearing, its height above the horizon and its span, in degrees."""


@dataclass(frozen=True, eq=False)
class Scene:
    name: str
    image: Image
    sensor: Sensor
    settings: dict[str, Any]
    """What its user would have to say about this camera."""
    gravity: Gravity | None = None
    """Where an attitude sensor says that down is."""
    bank: float = 0.0
    """The airframe's roll that leads to `gravity`, in radians."""

    @property
    def camera(self) -> Camera:
        return Camera.from_lens(self.sensor.lens, self.sensor.size, **self.settings)


def scenes() -> list[Scene]:
    return [_fisheye(), _panorama(), _drone()]


def _fisheye() -> Scene:
    focal = 1080 / float(np.radians(190))
    sensor = Sensor(KannalaBrandt(focal, focal, 539.5, 539.5, distortion=(0.0,) * 4), (1080, 1080), fov=190)
    photos = [("astronaut", 140, -28, 46), ("chelsea", 50, -28, 56), ("coffee", 230, -28, 56), ("camera", 320, -28, 46)]
    return Scene("fisheye", _photograph(sensor, gravity_at(0, -90), photos), sensor, {"mount": "down"})


def _panorama() -> Scene:
    sensor = Sensor(Equirectangular.covering((1920, 960)), (1920, 960))
    photos = [("astronaut", 184, 0, 60), ("chelsea", 280, 0, 65), ("camera", 0, 0, 60), ("coffee", 90, -10, 65)]
    return Scene(
        "panorama", _photograph(sensor, gravity_at(20, 0), photos), sensor, {"view": "panoramic", "roll": 20.0}
    )


def _drone() -> Scene:
    sensor = Sensor(Pinhole(1400.0, 1400.0, 959.5, 539.5), (1920, 1080))
    pitch, bank = -35.0, float(np.radians(18))
    level = gravity_at(0, pitch)
    gravity = (float(np.sin(bank)), float(np.cos(bank) * level[1]), float(np.cos(bank) * level[2]))
    photos = [("astronaut", -18, -22, 8), ("chelsea", -8, -40, 10), ("camera", 8, -28, 8), ("coffee", 24, -44, 10)]
    image = _photograph(sensor, gravity, photos)
    return Scene("drone", image, sensor, {"view": "drone", "pitch": pitch}, gravity, bank)


def _photograph(sensor: Sensor, gravity: Gravity, photos: Sequence[Placement]) -> Image:
    down = np.array(gravity)
    north = np.cross([1.0, 0.0, 0.0], down)
    north /= np.linalg.norm(north)
    axes = np.array([np.cross(down, north), north, down])
    image = _lawn(sensor, axes)
    for name, bearing, height, span in photos:
        across, up = np.radians([bearing, height])
        direction = np.array([np.sin(across) * np.cos(up), np.cos(across) * np.cos(up), -np.sin(up)]) @ axes
        poster = Poster.facing(_photo(name), direction, down, span)
        covered = replace(poster, image=np.full_like(poster.image, 255)).paint(sensor) == 255
        np.copyto(image, poster.paint(sensor), where=covered)
    return image


def _lawn(sensor: Sensor, axes: np.ndarray) -> Image:
    """A mown lawn one unit below the camera, fading into a sky. The rows of `axes` are east, north and down."""
    rays, lit = sensor.lens.unproject(np.dstack(np.meshgrid(*map(np.arange, sensor.size))).astype(np.float64))
    lit &= sensor.sees(rays)
    east, north, down = np.moveaxis((np.where(lit[..., None], rays, 0) @ axes.T).astype(np.float32), -1, 0)
    x, y = east / np.maximum(down, 0.02), north / np.maximum(down, 0.02)
    blades = cv2.remap(_photo("grass"), x * 300, y * 300, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    squares = (np.floor(2 * x) + np.floor(2 * y)) % 2
    grass = (0.7 + blades / 600 + 0.16 * squares[..., None]) * (70, 135, 95)
    haze, height = np.array([235, 222, 205]), np.clip(np.abs(down), 0, 1)[..., None]
    near = np.minimum(4 * height, 1)
    colours = np.where(down[..., None] > 0, haze + near * (grass - haze), haze + height * ((215, 150, 90) - haze))
    return np.asarray(colours * lit[..., None], np.uint8)


def _photo(name: str) -> Image:
    try:
        from skimage import data
    except ImportError:
        raise InputError("The demo's photos come with scikit-image: pip install scikit-image") from None
    pixels = getattr(data, name)()
    return ArrayPicture(np.ascontiguousarray(pixels[..., ::-1] if pixels.ndim == 3 else pixels)).bgr()
