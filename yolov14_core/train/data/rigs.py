"""Ordinary pictures through a rendered camera and its plan.

The benchmarks paint a whole frame, which the plan then warps. Here the two maps are joined, so that only the window's
own pixels are drawn; the picture is first brought to the frame's resolution, which gives the same blur.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from yolov14_core.picture import ArrayPicture, Image, Size, resize
from yolov14_core.plans.canvas import GREY
from yolov14_core.plans.pane import Pane
from yolov14_core.render import Aerial, Fisheye, Panorama
from yolov14_core.render.poster import Poster, Sensor, look_up
from yolov14_core.train.data.carry import beside, enclosed, outlines_of
from yolov14_core.train.data.colour import Tint, tinted
from yolov14_core.train.data.marks import Marks, moved
from yolov14_core.train.data.planning import QuietPlanner

_STEP = 8
"""Pixels between the points that go through the maps. Those between are interpolated."""
_LATTICE = np.stack(np.meshgrid(*[np.linspace(0, 1, 9)] * 2), axis=-1).reshape(-1, 2)
_LESSER_PANES = 0.1
"""How often a cap or an overview is tried before the main canvas."""
_LEAST_SIDE = 32
_MARGIN = 3
_MOST_ENLARGED = 1.1


@dataclass(frozen=True, eq=False)
class PosterShot:
    poster: Poster
    sensor: Sensor
    pane: Pane
    corner: tuple[int, int]
    """Of the shot, on the canvas."""
    size: Size
    marks: Marks
    closed = False

    def paint(self, target: Image, left: int, top: int, tint: Tint) -> None:
        height, width = target.shape[:2]
        coarse = self._coarse_places(left, top, width, height)
        image, steps = self.poster.halved_for(self.sensor)
        spans, sides, maps = [], [], []
        for axis, places, step in zip((1, 0), coarse, steps.tolist(), strict=True):
            places *= image.shape[axis] / self.poster.image.shape[axis]
            low = min(max(int(places.min()) - _MARGIN, 0), image.shape[axis] - 1)
            high = max(min(int(places.max()) + _MARGIN, image.shape[axis]), low + 1)
            spans.append(slice(low, high))
            sides.append(max(1, round((high - low) * min(step, _MOST_ENLARGED))))
            maps.append(_refined((places - low) * (sides[-1] / (high - low)) - 0.5, width, height))
        source = tinted(resize(image[spans[1], spans[0]], (sides[0], sides[1])), tint)
        # OpenCV remaps four channels in half the time of three.
        wide = cv2.cvtColor(source, cv2.COLOR_BGR2BGRA)
        drawn = cv2.remap(wide, maps[0], maps[1], cv2.INTER_LINEAR, borderValue=(GREY,) * 4)
        cv2.cvtColor(drawn, cv2.COLOR_BGRA2BGR, target)

    def places(self, left: int, top: int, width: int, height: int) -> list[NDArray[np.float32]]:
        """The x and the y in the picture that each painted pixel shows."""
        return [_refined(places, width, height) for places in self._coarse_places(left, top, width, height)]

    def _coarse_places(self, left: int, top: int, width: int, height: int) -> tuple[NDArray[np.float32], ...]:
        points = np.empty((-(-height // _STEP) + 1, -(-width // _STEP) + 1, 2), np.float32)
        points[..., 0] = np.arange(points.shape[1]) * _STEP + (self.corner[0] + left)
        points[..., 1] = np.arange(points.shape[0])[:, None] * _STEP + (self.corner[1] + top)
        from_rays = np.asarray(np.linalg.inv(self.poster.to_rays), np.float64)
        return look_up(self.pane.to_rays(points).astype(np.float32, copy=False), from_rays)


def _refined(coarse: NDArray[Any], width: int, height: int) -> NDArray[np.float32]:
    fine = np.asarray(cv2.resize(coarse, None, fx=_STEP, fy=_STEP), np.float32)
    return fine[_STEP // 2 : _STEP // 2 + height, _STEP // 2 : _STEP // 2 + width]


class Rig:
    """One rendered camera, whose plan is built once."""

    def __init__(self, renderer: Fisheye | Panorama | Aerial) -> None:
        self.renderer = renderer
        _, self._sensor, camera = renderer.stage(np.zeros((2, 2, 3), np.uint8), np.random.default_rng(0))
        plan = QuietPlanner().plan(camera, ArrayPicture(_empty_frame(self._sensor)))
        self.view, self.wraps, self._panes = plan.view, plan.wraps, plan.panes(None)

    def shoot(self, pixels: Image, marks: Marks, rng: np.random.Generator) -> PosterShot:
        poster = self.renderer.stage(pixels, rng).poster
        lattice = _LATTICE * pixels.shape[1::-1]
        rays = poster.rays(np.concatenate([lattice, outlines_of(marks).reshape(-1, 2)]))
        lesser = self._panes[1:] if rng.random() < _LESSER_PANES else []
        for pane in [*lesser, self._panes[0]]:
            points = pane.from_rays(rays)
            points[:, 0] = beside(points[:, 0], points[len(lattice) // 2, 0], pane.period)
            (left, top), size = _footprint(points[: len(lattice)], pane)
            if min(size) >= _LEAST_SIDE:
                break
        on_pane = enclosed(marks, points[len(lattice) :].reshape(len(marks), -1, 2), pane) if len(marks) else marks
        return PosterShot(poster, self._sensor, pane, (left, top), size, moved(on_pane, -left, -top))


def _footprint(lattice: Marks, pane: Pane) -> tuple[tuple[int, int], Size]:
    """The corner and size of the part of a pane that a picture covers."""
    left, top, right, bottom = pane.rect
    slack = (bottom - top) / 16
    near = lattice[(lattice[:, 1] > top - slack) & (lattice[:, 1] < bottom + slack)]
    if not len(near):
        return (left, top), (1, 1)
    x0, x1 = near[:, 0].min(), near[:, 0].max()
    if not pane.closed:
        x0, x1 = max(x0, left), min(x1, right)
    y0, y1 = max(lattice[:, 1].min(), top), min(lattice[:, 1].max(), bottom)
    return (int(x0), int(y0)), (max(1, round(x1 - int(x0))), max(1, round(y1 - int(y0))))


def _empty_frame(sensor: Sensor) -> Image:
    """Grey, and black outside a fisheye's image circle, from which its plan is laid out."""
    frame = np.full(sensor.size[::-1], GREY if sensor.fov >= 360 else 0, np.uint8)
    if sensor.fov < 360:
        half = np.radians(sensor.fov / 2)
        (rim, centre), _ = sensor.lens.project([[np.sin(half), 0, np.cos(half)], [0, 0, 1]])
        x, y, radius = (round(16 * value) for value in (*centre, rim[0] - centre[0]))
        cv2.circle(frame, (x, y), radius, (GREY,), cv2.FILLED, shift=4)
    return frame
