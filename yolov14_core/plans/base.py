"""What every plan does besides its own geometry: the mask, merging, clipping and bearings."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from yolov14_core.camera import Camera
from yolov14_core.camera.distortion import Array
from yolov14_core.camera.gravity import Gravity
from yolov14_core.camera.lenses import Lens
from yolov14_core.detections import Detections
from yolov14_core.errors import FrameError
from yolov14_core.picture import Image, Picture, Size, resize
from yolov14_core.plans.canvas import GREY
from yolov14_core.plans.merge import Sightings, merge
from yolov14_core.plans.pane import Pane
from yolov14_core.plans.plan import Rendering
from yolov14_core.plans.warp import seam_period

_GRAVITY_STEPS = 200
"""Gravity is rounded to this many steps, about 0.3° each, so that a hovering camera keeps its maps."""
_MOST_HIDDEN = 0.5
_MASK_CELL = 4


class Pose(Protocol):
    """A plan's geometry at one attitude."""

    def draw(self, picture: Picture, fill: int = GREY) -> list[Image]: ...

    def sightings(self, found: Sequence[Detections]) -> list[Sightings]: ...

    def panes(self, lens: Lens | None) -> list[Pane]: ...


@dataclass(frozen=True)
class _Stencil:
    """A mask, as a one-channel picture that a pose can draw."""

    hidden: NDArray[np.uint8]
    size: Size

    def bgr(self, size: Size | None = None) -> Image:
        return resize(self.hidden, size)


class BasePlan(ABC):
    wraps = False

    def __init__(self, camera: Camera, size: Size, lens: Lens | None, view: str, reason: str) -> None:
        self.view, self.reason, self.lens = view, reason, lens
        self._size = size
        self._period = seam_period(lens, size) if lens else None
        self._stencil = _Stencil(camera.mask.at(size), size) if camera.mask else None
        if self._stencil:
            cells = -(-size[0] // _MASK_CELL), -(-size[1] // _MASK_CELL)
            coarse = cv2.resize(self._stencil.hidden, cells, interpolation=cv2.INTER_AREA)
            self._hidden_sums = cv2.integral(np.tile(coarse, (1, 2 if self._period else 1)), sdepth=cv2.CV_64F) / 255
        self._last: tuple[Gravity | None, Pose, list[Image]] | None = None

    @abstractmethod
    def _pose(self, gravity: Gravity | None) -> Pose:
        """None stands for the mount."""

    def render(self, picture: Picture, gravity: Gravity | None) -> Rendering:
        pose, stencils = self._posed(gravity)
        canvases = pose.draw(picture)
        for canvas, stencil in zip(canvases, stencils, strict=False):
            cv2.copyTo(np.full_like(canvas, GREY), stencil, canvas)
        return Rendering(canvases, partial(self._project_back, pose))

    def panes(self, gravity: Gravity | None) -> list[Pane]:
        return self._posed(gravity)[0].panes(self.lens)

    def _posed(self, gravity: Gravity | None) -> tuple[Pose, list[Image]]:
        """The pose at an attitude, and the mask on each of its canvases."""
        gravity = None if gravity is None else _rounded(gravity)
        last = self._last
        if last is None or last[0] != gravity:
            pose = self._pose(gravity)
            last = self._last = gravity, pose, pose.draw(self._stencil, 0) if self._stencil else []
        return last[1:]

    def _project_back(self, pose: Pose, found: Sequence[Detections], iou: float) -> Detections:
        parts = [part for part in pose.sightings(found) if len(part.scores)]
        if not parts:
            nothing = found[0].select(slice(0))
            return replace(nothing, view=self.view, bearings=np.empty((0, 3), np.float32) if self.lens else None)
        alone = len(parts) == 1 and not parts[0].cut.any() and not np.ptp(parts[0].sources)
        seen = parts[0] if alone else merge(parts, iou, self._period)
        boxes = self._inside_frame(seen.boxes)
        kept = (boxes[:, 2] > boxes[:, 0]) & (boxes[:, 3] > boxes[:, 1])
        if self._stencil:
            kept &= self._hidden_share(boxes) <= _MOST_HIDDEN
        boxes, bearings = boxes[kept], None
        if self.lens:
            bearings = self.lens.unproject((boxes[:, :2] + boxes[:, 2:] - 1) / 2)[0].astype(np.float32)
        scores = seen.scores[kept].astype(np.float32)
        return Detections(boxes, scores, seen.class_ids[kept], found[0].class_names, self.view, bearings)

    def _inside_frame(self, boxes: Array) -> NDArray[np.float32]:
        """Clip, except that a box across a seam keeps its width and has its centre inside."""
        inside = boxes.clip(0, self._size * 2).astype(np.float32)
        if self._period:
            half = np.minimum(boxes[:, 2] - boxes[:, 0], self._period) / 2
            centre = (boxes[:, 0] + half) % self._period
            inside[:, 0], inside[:, 2] = centre - half, centre + half
        return inside

    def _hidden_share(self, boxes: Array) -> Array:
        cells = boxes / _MASK_CELL
        if self._period:
            cells[cells[:, 0] < 0, ::2] += self._period / _MASK_CELL
        rows, columns = self._hidden_sums.shape
        left, top = np.floor(cells[:, :2]).astype(int).clip(0, (columns - 2, rows - 2)).T
        right, bottom = np.ceil(cells[:, 2:]).astype(int).clip(0, (columns - 1, rows - 1)).T
        sums = self._hidden_sums
        hidden = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
        return np.asarray(hidden / np.maximum((right - left) * (bottom - top), 1))


def _rounded(gravity: Gravity) -> Gravity:
    vector = np.asarray(gravity, float)
    if vector.shape != (3,) or not 0 < (length := float(np.linalg.norm(vector))) < np.inf:
        raise FrameError(f"Gravity must be three finite numbers that are not all zero, not {gravity}.")
    x, y, z = (np.rint(vector * (_GRAVITY_STEPS / length)) / _GRAVITY_STEPS + 0.0).tolist()
    return x, y, z
