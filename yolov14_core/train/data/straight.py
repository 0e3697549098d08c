"""What the teacher is shown in place of a rendered window: each picture upright and flat, where the window has it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from yolov14_core.picture import Image, Size, resize
from yolov14_core.plans.canvas import GREY
from yolov14_core.strides import STRIDES
from yolov14_core.train.data.colour import Tint, tinted
from yolov14_core.train.data.mosaic import Piece
from yolov14_core.train.data.rigs import PosterShot

Offsets = NDArray[np.float32]
"""Height × width × 2: from a pixel of the window to the same point in the straight one. NaN where there is none."""

_SCALES = (0.85, 1.15)
"""How far the straight picture's scale may differ from the rendered one's, to fill the same room."""
_LEAST_POINTS = 9


def straightened(pieces: Sequence[Piece], size: Size, tint: Tint) -> tuple[Image, Offsets]:
    pixels, offsets = np.full((*size[::-1], 3), GREY, np.uint8), np.full((*size[::-1], 2), np.nan, np.float32)
    for piece in pieces:
        left, top, width, height = piece.cell
        cell = np.s_[top : top + height, left : left + width]
        assert isinstance(piece.shot, PosterShot)
        places = piece.shot.places(*piece.corner, width, height)
        _straighten(piece.shot.poster.image, places, tint, pixels[cell], offsets[cell])
    return pixels, offsets


def by_cell(offsets: Offsets, mirrored: bool) -> Offsets:
    """At the middle of each cell of the finest map, as shares of the window's sides."""
    step, (height, width) = STRIDES[0], offsets.shape[:2]
    middles = offsets[step // 2 :: step, step // 2 :: step]
    return np.asarray(middles / np.array([-width if mirrored else width, height], np.float32), np.float32)


def _straighten(picture: Image, places: Sequence[NDArray[np.float32]], tint: Tint, target: Image, out: Offsets) -> None:
    """`places` are the x and the y in the picture of each of the target's pixels."""
    (x, y), (height, width) = places, target.shape[:2]
    shown = (x >= 0) & (x < picture.shape[1]) & (y >= 0) & (y < picture.shape[0])
    some = np.s_[:-1:8, :-1:8]
    if shown[some].sum() < _LEAST_POINTS:
        return
    (x_across, x_down), (y_across, y_down) = ((a[:-1:8, 1::8] - a[some], a[1::8, :-1:8] - a[some]) for a in places)
    same_area = 1 / np.sqrt(np.median(np.abs(x_across * y_down - x_down * y_across)[shown[some]]))
    points = np.stack([x[some], y[some]], axis=2)[shown[some]]
    middle, half, whole = (points.min(0) + points.max(0)) / 2, np.array([width, height]) / 2, picture.shape[1::-1]
    scale = np.clip((2 * half / (np.ptp(points, axis=0) + 1)).min(), *np.multiply(_SCALES, same_area))

    low, high = (np.clip(middle + side * half / scale, 0, whole).round().astype(int) for side in (-1, 1))
    high = np.maximum(high, (low := np.minimum(low, np.subtract(whole, 1))) + 1)
    sides = np.clip(np.rint((high - low) * scale), 1, (width, height)).astype(int)
    corner = np.clip(np.rint(half + (low - middle) * scale), 0, (width, height) - sides).astype(int)
    (left, top), (across, down) = corner.tolist(), sides.tolist()
    part = resize(picture[low[1] : high[1], low[0] : high[0]], (across, down))
    target[top : top + down, left : left + across] = tinted(part, tint)

    centres = np.arange(width, dtype=np.float32) + 0.5, np.arange(height, dtype=np.float32)[:, None] + 0.5
    seen = (x >= low[0]) & (x < high[0]) & (y >= low[1]) & (y < high[1])
    for axis, (own, centre) in enumerate(zip(places, centres, strict=True)):
        there = (own - np.float32(low[axis])) * np.float32(sides[axis] / (high - low)[axis]) + np.float32(corner[axis])
        np.copyto(out[..., axis], there - centre, where=seen)
