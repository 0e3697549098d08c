"""How large a flat frame is drawn, and which windows of it become canvases."""

import math
from dataclasses import dataclass

from yolov14_core.picture import Size
from yolov14_core.plans.canvas import LARGEST_CANVAS, SIDE, STRIDE, UNIT, padded

_TILE_PIXELS = 2.5 * UNIT
_TILE_OVERLAP = 96


@dataclass(frozen=True)
class Sheet:
    """A surface that the frame is fitted into, cut into overlapping windows of one shape."""

    window: Size
    columns: int = 1
    rows: int = 1

    @property
    def size(self) -> Size:
        return self._length(self.window[0], self.columns), self._length(self.window[1], self.rows)

    @property
    def corners(self) -> list[tuple[int, int]]:
        """The top left corner of each window."""
        across, down = self.window[0] - _TILE_OVERLAP, self.window[1] - _TILE_OVERLAP
        return [(column * across, row * down) for row in range(self.rows) for column in range(self.columns)]

    def scale_for(self, extent: tuple[float, float]) -> float:
        return min(self.size[0] / extent[0], self.size[1] / extent[1])

    @staticmethod
    def _length(side: int, count: int) -> int:
        return side * count - _TILE_OVERLAP * (count - 1)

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
    def _options(cls, columns: int, rows: int, pixels: float) -> list["Sheet"]:
        cells = max(1, int(pixels / (columns * rows) / STRIDE**2))
        pairs = [(short, cells // short) for short in range(1, math.isqrt(cells) + 1)]
        return [cls((w * STRIDE, h * STRIDE), columns, rows) for pair in pairs for w, h in (pair, pair[::-1])]
