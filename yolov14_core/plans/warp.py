"""Between a frame's pixels and tiles of the sphere, through the lens."""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from yolov14_core.camera.distortion import Array
from yolov14_core.camera.lenses import Equirectangular, Lens
from yolov14_core.detections import Detections
from yolov14_core.picture import Image, Picture, Size
from yolov14_core.plans.canvas import GREY, blank
from yolov14_core.plans.merge import Sightings, touches
from yolov14_core.plans.pane import Pane
from yolov14_core.plans.tiles import STEP, Band, Layout, Tile

_TURN = np.linspace(0, 2 * np.pi, 32, endpoint=False, dtype=np.float32)[:, None]
_COS, _SIN = np.cos(_TURN), np.sin(_TURN)


def seam_period(lens: Lens, size: Size) -> int | None:
    """The frame's width, if its left and right edges join."""
    return size[0] if isinstance(lens, Equirectangular) and abs(2 * math.pi * lens.fx - size[0]) < 1 else None


def project_everywhere(lens: Lens, rays: Array) -> Array:
    """Project unit rays. Past the lens's reach the pixels run on smoothly out of the frame, never back into it."""
    pixels, valid = lens.project(rays)
    if not valid.all():
        beyond = rays[~valid]
        angle = np.arccos(beyond[:, 2].clip(-1, 1))
        aside = beyond[:, :2] / np.maximum(np.hypot(beyond[:, :1], beyond[:, 1:2]), 1e-9)
        rim, _ = lens.project(
            np.column_stack([aside * math.sin(lens.reach), np.full(len(beyond), math.cos(lens.reach))])
        )
        pixels[~valid] = rim + aside * (lens.fx * (angle - lens.reach))[:, None]
    return pixels


class Warp:
    """The maps of one layout at one attitude."""

    def __init__(self, layout: Layout, lens: Lens, size: Size, turn: Array | None = None) -> None:
        """`turn` takes the layout's rays, as rows, to where they are now. Without it, the maps are made to last."""
        self._layout, self._lens, self._size, self._turn = layout, lens, size, turn
        self._period = seam_period(lens, size)
        self._maps: list[tuple[NDArray[Any], NDArray[Any]]] = [
            self._map(*pair) for pair in zip(layout.tiles, layout.grids, strict=True)
        ]
        if turn is None:
            self._maps = [cv2.convertMaps(x, y, cv2.CV_16SC2) for x, y in self._maps]

    def _turned(self, rays: Array) -> Array:
        return rays if self._turn is None else (rays.reshape(-1, 3) @ self._turn).reshape(rays.shape)

    def draw(self, picture: Picture, fill: int = GREY) -> list[Image]:
        pixels = picture.bgr()
        canvases = [blank(size, pixels, fill) for size in self._layout.sizes]
        for tile, (first, second) in zip(self._layout.tiles, self._maps, strict=True):
            left, top, right, bottom = tile.rect
            part = canvases[tile.canvas][top:bottom, left:right]
            cv2.remap(pixels, first, second, cv2.INTER_LINEAR, part, cv2.BORDER_CONSTANT, (fill,) * 3)
        return canvases

    def sightings(self, found: Sequence[Detections]) -> list[Sightings]:
        """Carry each box back as its inscribed ellipse: the box around its four carried sides would be loose."""
        parts = []
        for number, tile in enumerate(self._layout.tiles):
            on_canvas, rect = found[tile.canvas], np.array(tile.rect, np.float32)
            centres = (on_canvas.boxes[:, :2] + on_canvas.boxes[:, 2:]) / 2
            rows = np.flatnonzero(((centres >= rect[:2]) & (centres < rect[2:])).all(axis=1) | tile.closed)
            if not len(rows):
                continue
            boxes = on_canvas.boxes[rows]
            cut = touches(boxes, rect, tile.shared)
            for axis in (1,) if tile.closed else (0, 1):
                boxes[:, axis::2] = boxes[:, axis::2].clip(rect[axis], rect[axis + 2])
            sources = np.full(len(rows), 2 * number)
            if isinstance(tile, Band) and rect[2] - rect[0] > 6.2 * tile.scale[0]:  # Its two ends see the same.
                sources += centres[rows, 0] > (rect[0] + rect[2]) / 2
            left, top, right, bottom = boxes.T / 2
            outlines = tile.rays(left + right + (right - left) * _COS, top + bottom + (bottom - top) * _SIN)
            part = Sightings(self._enclose(outlines), on_canvas.scores[rows], on_canvas.class_ids[rows], sources, cut)
            # What a cap shares with the band, the band shows larger and upright.
            if not isinstance(tile, Band):
                part = part.select(np.flatnonzero(~self._layout.in_band(outlines).all(axis=0)))
            parts.append(part)
        return parts

    def panes(self, lens: Lens | None) -> list[Pane]:
        return [self._pane(tile) for tile in self._layout.tiles]

    def _pane(self, tile: Tile) -> Pane:
        return Pane(
            tile.canvas,
            tile.rect,
            self._lens,
            lambda points: self._turned(tile.rays(points[..., 0], points[..., 1])),
            lambda rays: tile.points(rays if self._turn is None else rays @ self._turn.T),
            2 * math.pi * tile.scale[0] if isinstance(tile, Band) else None,
            tile.closed,
        )

    def _enclose(self, outlines: Array) -> Array:
        """The frame's box round each column of rays."""
        pixels = self._project(outlines) + 0.5
        x, y = pixels[..., 0], pixels[..., 1]
        if self._period:
            laps = np.rint((x - np.roll(x, 1, axis=0)) / self._period).cumsum(axis=0)
            x = x - self._period * laps
        carried = np.stack([x.min(axis=0), y.min(axis=0), x.max(axis=0), y.max(axis=0)], axis=1)
        if self._period and (polar := laps[-1] != 0).any():  # An outline that goes round a pole.
            above = carried[:, 1] + carried[:, 3] < self._size[1]
            carried[polar, 0], carried[polar, 2] = 0, self._period
            carried[polar & above, 1], carried[polar & ~above, 3] = 0, self._size[1]
        return carried

    def _map(self, tile: Tile, grid: Array) -> tuple[Array, Array]:
        left, top, right, bottom = tile.rect
        coarse = self._project(grid)
        size = (grid.shape[1] * STEP, grid.shape[0] * STEP)
        x, y = (cv2.resize(np.ascontiguousarray(coarse[..., axis]), size) for axis in (0, 1))
        if isinstance(self._lens, Equirectangular):
            self._mend(tile, coarse[..., 0], x, y)
        inner = slice(STEP // 2, STEP // 2 + bottom - top), slice(STEP // 2, STEP // 2 + right - left)
        return x[inner], y[inner]

    def _project(self, rays: Array) -> Array:
        pixels = project_everywhere(self._lens, self._turned(rays))
        if self._period:  # Half a pixel on the seam is not worth BORDER_WRAP, which is much slower.
            np.clip(pixels[..., 0], 0, self._period - 1.001, out=pixels[..., 0])
        return pixels

    def _mend(self, tile: Tile, coarse_x: Array, x: Array, y: Array) -> None:
        """Project each pixel of the cells that cannot be interpolated: on a panorama's seam, and round its poles."""
        twist = np.abs(coarse_x[:-1, :-1] + coarse_x[1:, 1:] - coarse_x[:-1, 1:] - coarse_x[1:, :-1])
        jump = np.abs(coarse_x[:-1, :-1] - coarse_x[1:, 1:])
        rows, columns = np.nonzero((twist > 0.02 * self._lens.fx) | (jump > 0.25 * self._lens.fx))
        if not len(rows):
            return
        offsets = np.arange(STEP)
        rows, columns = STEP * rows[:, None, None] + offsets[:, None], STEP * columns[:, None, None] + offsets
        across, down = columns.astype(np.float32) + (tile.rect[0] + 0.5), rows.astype(np.float32) + (tile.rect[1] + 0.5)
        exact = self._project(tile.rays(across, down))
        cells = rows + STEP // 2, columns + STEP // 2
        x[cells], y[cells] = exact[..., 0], exact[..., 1]
