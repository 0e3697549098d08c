"""How far objects are, from an aligned depth image."""

from typing import Any

import numpy as np

from yolov14_core.camera.distortion import Array
from yolov14_core.camera.patches import Patches
from yolov14_core.detections import Detections
from yolov14_core.errors import FrameError
from yolov14_core.locating.places import Places, outer
from yolov14_core.picture import Size

_INSIDE = np.stack(np.meshgrid(np.linspace(-0.6, 0.6, 7), np.linspace(-0.7, 0.7, 7))).reshape(2, -1)
_AROUND = np.array([(x, y) for x in (-1.3, 1.3) for y in (-0.8, -0.4, 0, 0.4)] + [(-0.5, -1.2), (0.5, -1.2)]).T
"""Beside the box and above it, in half sides from its centre."""
_OPPOSITE = np.array(np.nonzero(np.triu((_AROUND[..., None] == -_AROUND[:, None]).all(axis=0))))
_MIDDLE = np.stack(np.meshgrid([-0.07, 0, 0.07], [-0.05, 0, 0.05])).reshape(2, -1)
_SPOTS = np.hstack([_INSIDE, _AROUND, _MIDDLE]).astype(np.float32)
_COUNT = _INSIDE.shape[1]
_QUANTILES = np.array([0.05, 0.15, 0.3, 0.5, 0.8])
_NEAR_FIRST = np.array([1.0, 0.95, 0.9, 0.8, 0.7])
_FEWEST = 3
_THICKNESS, _NOISE = 0.15, 0.03
"""Metres, and the share of its depth, within which samples are one surface."""
_STEEPEST = 2.0
"""How far a surface may run in depth, in half diagonals of its box."""
_FURTHEST = 1000.0
_LEAST_AXIAL = 0.05
_BOX_ERROR = 0.1


def check_depth(depth: Any, size: Size) -> None:
    """Raise FrameError unless this can be the depth image of a picture of this size."""
    if not isinstance(depth, np.ndarray) or depth.ndim != 2 or not depth.size:
        raise FrameError("A depth image must be a NumPy array of height × width.")
    if depth.dtype.kind != "f" and (depth.dtype.kind, depth.dtype.itemsize) != ("u", 2):
        raise FrameError(f"A depth image must hold uint16 millimetres or float metres, not {depth.dtype}.")
    rows, columns = depth.shape
    if abs(columns * size[1] / (rows * size[0]) - 1) > 0.02:
        raise FrameError(f"A depth image of {columns}×{rows} cannot be aligned with a picture of {size[0]}×{size[1]}.")


def from_depth(found: Detections, seen: Patches, depth: Array, along_ray: bool) -> Places:
    """Each object's near surface, on the ray through its box's centre."""
    inside, around, middle = np.split(_sample(found, depth), [_COUNT, -_MIDDLE.shape[1]], axis=1)
    inside = np.sort(inside, axis=1)
    rows, counts = np.arange(len(found)), np.isfinite(inside).sum(axis=1)
    guesses = inside[rows[:, None], (counts[:, None] * _QUANTILES).astype(np.intp)][..., None]
    margins = _THICKNESS + _NOISE * guesses
    low, high = guesses - margins, guesses + margins
    firsts = (inside[:, None] < low).sum(axis=2)
    members = (inside[:, None] <= high).sum(axis=2) - firsts
    # The background, and whatever stands in front, go on outside the box. The object does not.
    outside = np.minimum(((around[:, None] >= low) & (around[:, None] <= high)).sum(axis=2) / 3, 1)
    best = (members * (1 - 0.92 * outside) * _NEAR_FIRST * (members >= _FEWEST)).argmax(axis=1)
    first, members, outside = firsts[rows, best], members[rows, best], outside[rows, best]
    quartiles = inside[rows, first + np.array([[1], [2], [3]]) * members // 4].astype(np.float64)

    axial = np.ones(len(found)) if along_ray else seen.rays[:, 2]
    # An object that returns no depth is a hole in its background, and must not be placed on that. Holes that are
    # as common outside the box are the sensor's.
    holes = np.isnan(around).mean(axis=1)
    is_hole = (outside == 1) & (counts < _COUNT / 2) & (holes < 0.25)
    known = seen.valid & (members >= _FEWEST) & (axial > _LEAST_AXIAL) & ~is_hole
    depths = _at_centre(quartiles[1], np.hypot(*seen.halves.T), inside, around, middle)
    ranges = depths / np.maximum(axial, _LEAST_AXIAL)
    positions = seen.rays * ranges[:, None]
    sides = 2 * np.tan(np.minimum(seen.halves, 1.2)) * ranges[:, None]
    thickness = sides.min(axis=1)
    radial = (quartiles[2] - quartiles[0]) ** 2 + (0.01 + 0.01 * ranges + 0.002 * ranges * ranges) ** 2
    lateral = (_BOX_ERROR * thickness) ** 2 + (0.005 * ranges) ** 2
    covariances = (radial - lateral)[:, None, None] * outer(seen.rays, seen.rays) + lateral[:, None, None] * np.eye(3)
    solids = np.column_stack([positions, np.tile([0, 0, 0, 1], (len(found), 1)), sides, thickness])
    return Places(positions, covariances, solids, known)


def _at_centre(depths: Array, radii: Array, inside: Array, around: Array, middle: Array) -> Array:
    """Follow the surfaces that were found at `depths` to their boxes' centres. `radii` are in radians.

    Seen from above, a person's head is a metre nearer than the waist. The head's depth on the centre's ray is thin air.
    """
    margins = _THICKNESS + _NOISE * depths
    apart = np.abs(middle - depths[:, None])
    # The floor slopes too. Where it shows through the object, it lies on the line between opposite spots outside.
    others = np.hstack([around, 2 / (1 / around[:, _OPPOSITE]).sum(axis=1)])
    goes_on = (np.abs(middle[..., None] - others[:, None]) < margins[:, None, None]).any(axis=2)
    own = (apart < margins[:, None]) | ((apart < (depths * radii * _STEEPEST)[:, None]) & ~goes_on)
    counts = own.sum(axis=1)
    centres = np.sort(np.where(own, middle, np.inf), axis=1)[np.arange(len(own)), counts // 2]
    # A slope has samples half way. Something else in the box, before or behind the object, has none.
    steps = np.abs(centres - depths)
    slopes = (np.abs(inside - (centres + depths)[:, None] / 2) < steps[:, None] / 4).any(axis=1)
    return np.where((counts >= _FEWEST) & (slopes | (steps < margins)), centres, depths)


def _sample(found: Detections, depth: Array) -> Array:
    """Metres at the spots of each box, and NaN for holes and for spots off the picture."""
    rows, columns = depth.shape
    scale = np.tile(np.divide((columns, rows), found.size or (columns, rows)), 2)
    left, top, right, bottom = (found.boxes * scale / 2).astype(np.float32).T[..., None]
    x = np.floor(left + right + (right - left) * _SPOTS[0]).astype(np.intp)
    y = np.floor(top + bottom + (bottom - top) * _SPOTS[1]).astype(np.intp)
    if found.view == "panoramic":
        x %= columns
    raw = depth[y.clip(0, rows - 1), x.clip(0, columns - 1)]
    metres = raw.astype(np.float32)
    usable = (metres > 0) & (x >= 0) & (x < columns) & (y >= 0) & (y < rows)
    if raw.dtype.kind == "u":
        return np.where(usable & (raw < 2**16 - 1), metres / 1000, np.float32("nan"))
    return np.where(usable & (metres < _FURTHEST), metres, np.float32("nan"))
