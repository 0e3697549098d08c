"""A flat picture placed in space, and seen through a lens."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from yolov14_core.camera import Camera
from yolov14_core.camera.lenses import Lens
from yolov14_core.picture import Image, Size
from yolov14_core.render.outlines import ELLIPSE, RECTANGLE, Points, carry
from yolov14_core.render.rendered import Boxes, Rendered, as_boxes

Vector = NDArray[np.float64]

BACKGROUND = 114
_PROBE_STEP = 8


@dataclass(frozen=True)
class Sensor:
    """A lens with the size of its pictures, and the field of view in degrees outside which they are black."""

    lens: Lens
    size: Size
    fov: float = 360.0

    def sees(self, rays: NDArray[np.floating]) -> NDArray[np.bool_]:
        return np.asarray(rays[..., 2] >= np.cos(np.radians(self.fov / 2)) - 1e-9)


@lru_cache(maxsize=8)
def _grids(sensor: Sensor) -> tuple[NDArray[np.float32], Image]:
    """Each pixel's ray, zero where it has none, and the picture of an empty world."""
    width, height = sensor.size
    rays, valid = sensor.lens.unproject(np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float64))
    lit = (valid & sensor.sees(rays))[..., None]
    return np.where(lit, rays, 0).astype(np.float32), np.repeat(lit * np.uint8(BACKGROUND), 3, axis=2)


@dataclass(frozen=True, eq=False)
class Poster:
    image: Image
    to_rays: NDArray[np.float64]
    """Takes (x, y, 1), in the coordinates of boxes, to a point in the optical frame."""

    @classmethod
    def place(cls, image: Image, centre: Vector, right: Vector, down: Vector, side: float) -> "Poster":
        """Centre the picture on a point, along two unit vectors, with a longer side of length `side`."""
        height, width = image.shape[:2]
        pixel = side / max(width, height)
        corner = centre - pixel * (right * width + down * height) / 2
        return cls(image, np.stack([pixel * right, pixel * down, corner], axis=1))

    @classmethod
    def facing(cls, image: Image, direction: Vector, gravity: Vector, fov: float) -> "Poster":
        """Upright and square to the line of sight, as a pinhole camera looking that way would have seen it."""
        right = np.cross(gravity, direction)
        if np.linalg.norm(right) < 1e-9:
            right = np.cross([0.0, 1.0, 0.0] if abs(direction[1]) < 0.9 else [0.0, 0.0, 1.0], direction)
        right = right / np.linalg.norm(right)
        return cls.place(image, direction, right, np.cross(direction, right), 2 * np.tan(np.radians(fov / 2)))

    def rays(self, points: Points) -> NDArray[np.float64]:
        rays = points @ self.to_rays[:, :2].T + self.to_rays[:, 2]
        return rays / np.linalg.norm(rays, axis=-1, keepdims=True)

    def photograph(self, sensor: Sensor, boxes: Boxes, camera: Camera) -> Rendered:
        def warp(points: Points) -> tuple[Points, NDArray[np.bool_]]:
            rays = self.rays(points)
            pixels, valid = sensor.lens.project(rays)
            corners = np.asarray(pixels, np.float64) + 0.5
            return corners, valid & sensor.sees(rays) & ((corners >= 0) & (corners <= sensor.size)).all(axis=-1)

        tight, visible = carry(boxes, warp, ELLIPSE)
        return Rendered(self.paint(sensor), tight, carry(boxes, warp, RECTANGLE)[0], visible, camera)

    def paint(self, sensor: Sensor) -> Image:
        rays, empty = _grids(sensor)
        source, _ = self.halved_for(sensor)
        height, width = source.shape[:2]
        to_indices = [[width / self.image.shape[1], 0, -0.5], [0, height / self.image.shape[0], -0.5], [0, 0, 1]]
        from_rays = np.array(to_indices) @ np.linalg.inv(self.to_rays)

        # Only the part of the output that the picture reaches is worth remapping.
        x, y = look_up(rays[::_PROBE_STEP, ::_PROBE_STEP], from_rays)
        margin = 2 * _PROBE_STEP
        near = (x > -margin) & (x < width + margin) & (y > -margin) & (y < height + margin)
        left, top, columns, rows = (_PROBE_STEP * value for value in cv2.boundingRect(near.astype(np.uint8)))
        window = np.s_[max(top - margin, 0) : top + rows + margin, max(left - margin, 0) : left + columns + margin]

        output = empty.copy()
        x, y = look_up(rays[window], from_rays)
        painted = cv2.remap(source, x, y, cv2.INTER_LINEAR, borderValue=(BACKGROUND,) * 3)
        output[window] = cv2.bitwise_and(painted, cv2.compare(empty[window], np.zeros_like(painted), cv2.CMP_GT))
        return output

    def halved_for(self, sensor: Sensor) -> tuple[Image, NDArray[np.float64]]:
        """Halve the picture while it is much finer than the sensor's pixels, so that it does not alias.

        Also returns the sensor's pixels for each of its own, across and down, at its centre.
        """
        image = self.image
        centre = np.array(image.shape[1::-1]) / 2
        pixels, valid = sensor.lens.project(self.rays(centre + np.array([[0, 0], [1, 0], [0, 1]])))
        step = np.linalg.norm(pixels[1:] - pixels[0], axis=1) if valid.all() else np.ones(2)
        while step.min() < 0.5 and min(image.shape[:2]) > 1:
            half = (image.shape[1] // 2, image.shape[0] // 2)
            image, step = np.asarray(cv2.resize(image, half, interpolation=cv2.INTER_AREA)), step * 2
        return image, step


class Stage(NamedTuple):
    """A poster before a camera, not yet photographed."""

    poster: Poster
    sensor: Sensor
    camera: Camera

    def photograph(self, boxes: Boxes) -> Rendered:
        return self.poster.photograph(self.sensor, as_boxes(boxes), self.camera)


def look_up(rays: NDArray[np.float32], from_rays: NDArray[np.float64]) -> tuple[NDArray[np.float32], ...]:
    """Where each ray meets the picture's plane; far outside the picture for one that does not."""
    x, y, depth = cv2.split(cv2.transform(rays, from_rays))
    behind = depth < 1e-6
    depth[behind], x[behind] = 1, -1000
    return tuple(np.clip(values / depth, -1000, 32000).astype(np.float32, copy=False) for values in (x, y))
