"""How large a flat frame is drawn, and which windows of it become canvases."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from yolov14_core.camera.distortion import Array
from yolov14_core.picture import Image, Size
from yolov14_core.plans.canvas import LARGEST_CANVAS, SIDE, STRIDE, UNIT, padded
from yolov14_core.plans.merge import touches

_TILE_PIXELS = 2.5 * UNIT
_TILE_OVERLAP = 96
_THRIFT = 0.15
"""Twice the windows must come this many doublings nearer to the wanted detail."""


@dataclass(frozen=True)
class Sheet:
    """A surface that the frame is fitted into, cut into overlapping windows of one shape."""

    window: Size
    columns: int = 1
    rows: int = 1
    overlap: int = _TILE_OVERLAP

    @property
    def count(self) -> int:
        return self.columns * self.rows

    @property
    def size(self) -> Size:
        return self._length(self.window[0], self.columns), self._length(self.window[1], self.rows)

    @property
    def corners(self) -> list[tuple[int, int]]:
        """The top left corner of each window."""
        across, down = self.window[0] - self.overlap, self.window[1] - self.overlap
        return [(column * across, row * down) for row in range(self.rows) for column in range(self.columns)]

    def scale_for(self, extent: tuple[float, float]) -> float:
        return min(self.size[0] / extent[0], self.size[1] / extent[1])

    def cut(self, whole: Image) -> list[Image]:
        width, height = self.window
        return [np.ascontiguousarray(whole[y : y + height, x : x + width], np.uint8) for x, y in self.corners]

    def cut_off(self, boxes: Array, corner: tuple[int, int]) -> NDArray[np.bool_]:
        """Which of a window's boxes end at an edge past which the sheet goes on."""
        (x, y), (width, height) = corner, self.window
        shared = (x > 0, y > 0, x + width < self.size[0], y + height < self.size[1])
        return touches(boxes, np.array([0, 0, width, height]), shared) if any(shared) else np.zeros(len(boxes), bool)

    def _length(self, side: int, count: int) -> int:
        return side * count - self.overlap * (count - 1)

    @classmethod
    def plain(cls, extent: tuple[float, float]) -> "Sheet":
        """The longer side at 640, as the network was validated."""
        scale = SIDE / max(extent)
        return cls((padded(extent[0] * scale), padded(extent[1] * scale)))

    @classmethod
    def within(cls, extent: tuple[float, float], pixels: float) -> "Sheet":
        """The sheet that draws the frame largest with at most this many pixels in all its windows."""
        least = 1 if pixels <= LARGEST_CANVAS else math.ceil(pixels / _TILE_PIXELS)
        grids = {(n, math.ceil(least / n)) for n in range(1, least + 1)}
        sheets = [sheet for columns, rows in sorted(grids) for sheet in cls._options(columns, rows, pixels)]
        best = max(sheets, key=lambda sheet: sheet.scale_for(extent))
        if least > 1:
            return best
        scale = best.scale_for(extent)
        return cls((padded(extent[0] * scale), padded(extent[1] * scale)))

    @classmethod
    def of_windows(cls, window: Size, extent: tuple[float, float], pixels: float) -> "Sheet":
        """The sheet of a given window that draws the frame on about this many pixels, not counting overlap."""
        scale = math.sqrt(pixels / math.prod(extent))
        return cls.nearest(window, (extent[0] * scale, extent[1] * scale), lambda one: one.scale_for(extent) / scale)

    @classmethod
    def nearest(cls, window: Size, room: tuple[float, float], detail: Callable[["Sheet"], float]) -> "Sheet":
        """Of the sheets up to a little more than `room`, the one whose `detail` is nearest to 1 for its cost."""
        overlap = min(_TILE_OVERLAP, min(window) // 3)
        columns, rows = (range(1, int(room[axis] / (window[axis] - overlap)) + 3) for axis in (0, 1))
        sheets = [cls(window, across, down, overlap) for across in columns for down in rows]
        return min(sheets, key=lambda sheet: abs(math.log(detail(sheet))) + _THRIFT * math.log(sheet.count))

    @classmethod
    def _options(cls, columns: int, rows: int, pixels: float) -> list["Sheet"]:
        cells = max(1, int(pixels / (columns * rows) / STRIDE**2))
        pairs = [(short, cells // short) for short in range(1, math.isqrt(cells) + 1)]
        return [cls((w * STRIDE, h * STRIDE), columns, rows) for pair in pairs for w, h in (pair, pair[::-1])]


def windows_note(sheets: list[Sheet]) -> str:
    """For the log, since such a model's cost no longer follows `effort` exactly."""
    (width, height), count = sheets[0].window, sum(sheet.count for sheet in sheets)
    return f"; the model takes only {width}×{height}, and each frame gets {count} of those"
