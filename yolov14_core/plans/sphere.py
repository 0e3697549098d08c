"""The plan of fisheyes and panoramas: upright canvases of the part of the sphere that the lens sees."""

import math
from functools import lru_cache

import numpy as np

from yolov14_core.camera import Camera
from yolov14_core.camera.calibration import field_of_view
from yolov14_core.camera.circle import Circle
from yolov14_core.camera.distortion import Array
from yolov14_core.camera.gravity import Gravity, level_axes, mount_angles
from yolov14_core.camera.lenses import Equirectangular, Lens
from yolov14_core.intake import Intake
from yolov14_core.picture import Picture, Size
from yolov14_core.plans.base import BasePlan, Pose
from yolov14_core.plans.canvas import AERIAL_EFFORTS, UNIT
from yolov14_core.plans.layout import arrange, choose_shapes, cover
from yolov14_core.plans.plan import Rendering
from yolov14_core.plans.sheet import Sheet, windows_note
from yolov14_core.plans.tiles import Layout
from yolov14_core.plans.warp import Warp
from yolov14_core.plans.windows import cut, in_windows

_SAMPLES = 49
_USEFUL_RADIUS = 0.965
"""The rim of an image circle is dark and blurred."""
_USUAL_FOV = 200.0
_LAYOUT_STEPS = 10
"""Gravity is rounded to this many steps, about 6° each, to choose a layout. Within a step the layout is only turned."""
_LAYOUT_SLACK = math.radians(2.5)
_KEPT_LAYOUTS = 64


class SpherePlan(BasePlan):
    def __init__(
        self, camera: Camera, size: Size, lens: Lens, view: str, reason: str, circle: Circle | None, intake: Intake
    ) -> None:
        super().__init__(camera, size, lens, view, reason)
        self._lens, self._mount = lens, np.array(camera.gravity)
        self._right = level_axes(*mount_angles(camera.settings))[0]
        self._rays = self._visible_rays(circle)
        effort = camera.settings.effort or AERIAL_EFFORTS.get(view, 1)
        coverage = cover(self._rays, camera.gravity, self._right)
        self._shapes = choose_shapes(coverage, effort * UNIT, intake.wraps)
        self._sheets: list[Sheet] = []
        if intake.size:
            self._shapes, self._sheets = in_windows(coverage, self._shapes, intake.size)
            self.reason += windows_note(self._sheets)
        self.wraps = self._shapes.wraps
        self._at_rest = arrange(coverage, self._shapes)
        self._layout_at = lru_cache(max(8, int(_KEPT_LAYOUTS / max(effort, 1))))(self._lay_out)

    def render(self, picture: Picture, gravity: Gravity | None) -> Rendering:
        rendering = super().render(picture, gravity)
        return cut(rendering, self._sheets) if self._sheets else rendering

    def _visible_rays(self, circle: Circle | None) -> Array:
        """The rays of a lattice over the frame, less what is outside the image circle or under the mask."""
        x, y = np.meshgrid(*(np.linspace(0, side - 1, _SAMPLES) for side in self._size))
        points = np.stack([x.ravel(), y.ravel()], axis=1)
        if circle:
            offsets = points - (circle.x, circle.y)
            beyond = np.hypot(offsets[:, :1], offsets[:, 1:]) / (_USEFUL_RADIUS * circle.radius)
            points = offsets / np.maximum(beyond, 1) + (circle.x, circle.y)
        rays, valid = self._lens.unproject(points)
        if not circle and not isinstance(self._lens, Equirectangular):
            # A model goes on into black corners. No lens sees further there than 200°, or than across its frame.
            valid &= rays[:, 2] > math.cos(math.radians(max(field_of_view(self._lens, self._size), _USUAL_FOV) / 2))
        if self._stencil:
            columns, rows = points.astype(int).clip(0, np.array(self._size) - 1).T
            shown = self._stencil.hidden[rows, columns].reshape(_SAMPLES, _SAMPLES) == 0
            near_shown = np.lib.stride_tricks.sliding_window_view(np.pad(shown, 1), (3, 3)).any(axis=(2, 3)).ravel()
            valid &= near_shown if (valid & near_shown).any() else True
        return rays[valid] if valid.any() else rays

    def _lay_out(self, gravity: Gravity) -> Layout:
        coverage = cover(self._rays, gravity, self._right, _LAYOUT_SLACK, caps=self._shapes.caps is not None)
        return arrange(coverage, self._shapes)

    def _pose(self, gravity: Gravity | None) -> Pose:
        if gravity is None:
            return Warp(self._at_rest, self._lens, self._size)
        now = np.array(gravity) / math.hypot(*gravity)
        if now @ self._mount > math.cos(_LAYOUT_SLACK):
            return Warp(self._at_rest, self._lens, self._size, _turn(self._mount, now))
        step = np.rint(now * _LAYOUT_STEPS) + 0.0
        step /= np.linalg.norm(step)
        return Warp(self._layout_at(tuple(step.tolist())), self._lens, self._size, _turn(step, now))


def _turn(start: Array, end: Array) -> Array:
    """The least rotation from one unit vector to a near one, for vectors that are rows."""
    skew = np.outer(start, end) - np.outer(end, start)
    return (np.eye(3) + skew + skew @ skew / (1 + start @ end)).astype(np.float32)
