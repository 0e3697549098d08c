"""Carrying boxes through a warp.

A box says little of its object's shape. The box around its four warped sides is loose wherever the warp turns or
shears, so an object is taken to be the ellipse inscribed in its box.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yolov14_core.render.rendered import Boxes

Points = NDArray[np.float64]
Warp = Callable[[Points], tuple[Points, NDArray[np.bool_]]]
"""Takes points (..., 2) of the source to the new picture, and says which are in view."""

_TURN = np.linspace(0, 2 * np.pi, 64, endpoint=False)
ELLIPSE = np.stack([np.cos(_TURN), np.sin(_TURN)], axis=1)
RECTANGLE = ELLIPSE / np.abs(ELLIPSE).max(axis=1, keepdims=True)
_RINGS = np.linspace(1, 0, 32, endpoint=False)


def trace(boxes: Boxes, shape: Points) -> Points:
    """The points of a shape that spans -1 to 1, fitted into each box."""
    centres, halves = (boxes[:, 2:] + boxes[:, :2]) / 2, (boxes[:, 2:] - boxes[:, :2]) / 2
    return centres[:, None] + halves[:, None] * shape


def enclose(points: Points, seen: NDArray[Any]) -> Boxes:
    """The box around the seen points of each row, and an empty box for a row with none."""
    low = np.where(seen[..., None], points, np.inf).min(axis=1)
    high = np.where(seen[..., None], points, -np.inf).max(axis=1)
    return np.where(seen.any(axis=1, keepdims=True), np.hstack([low, high]), 0.0)


def carry(boxes: Boxes, warp: Warp, shape: Points) -> tuple[Boxes, NDArray[np.float64]]:
    """The box around what is in view of each warped shape, and the share that is in view."""
    points, seen = warp(trace(boxes, shape))
    carried, visible = enclose(points, seen), np.ones(len(boxes))
    cut = ~seen.all(axis=1)
    if cut.any():
        points, seen = warp(trace(boxes[cut], (_RINGS[:, None, None] * shape).reshape(-1, 2)))
        carried[cut] = enclose(points, seen)
        visible[cut] = np.average(seen, axis=1, weights=np.repeat(_RINGS, len(shape)))
    return carried, visible
