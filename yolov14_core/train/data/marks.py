"""Labels on their way through augmentation: one array, so that each step is one operation."""

import numpy as np
from numpy.typing import NDArray

from yolov14_core.evaluate.labelled import box_areas

Marks = NDArray[np.float64]
"""One row for each object or region: x0, y0, x1, y1, and the columns below."""

CLASS, CROWD, OBJECT, SHOWN = 4, 5, 6, 7
"""`SHOWN` is the share of the box that cropping has left."""

_LEAST_SHOWN = 0.25
_LEAST_SIDE = 2.0


def no_marks() -> Marks:
    return np.empty((0, SHOWN + 1))


def moved(marks: Marks, x: float = 0.0, y: float = 0.0, across: float = 1.0, down: float = 1.0) -> Marks:
    """Scale, then shift."""
    return marks * (across, down, across, down, 1, 1, 1, 1) + (x, y, x, y, 0, 0, 0, 0)


def cropped(marks: Marks, left: float, top: float, right: float, bottom: float) -> Marks:
    """The parts of the boxes inside a rectangle."""
    inside = marks.copy()
    inside[:, :4] = np.minimum(np.maximum(marks[:, :4], (left, top, left, top)), (right, bottom, right, bottom))
    inside[:, SHOWN] *= box_areas(inside[:, :4]) / np.maximum(box_areas(marks[:, :4]), 1e-12)
    return inside[inside[:, SHOWN] > 0]


def mirrored(marks: Marks, width: int) -> Marks:
    flipped = marks.copy()
    flipped[:, 0], flipped[:, 2] = width - marks[:, 2], width - marks[:, 0]
    return flipped


def rolled(marks: Marks, shift: float, period: float) -> Marks:
    """Round a closed canvas. A box across the seam keeps its width, with its centre inside."""
    turned = marks.copy()
    centres = (marks[:, 0] + marks[:, 2]) / 2
    turned[:, 0:4:2] += ((centres + shift) % period - centres)[:, None]
    return turned


def settled(marks: Marks) -> Marks:
    """An object of which too little is left need not be found, and is no background either."""
    sides = marks[:, 2:4] - marks[:, :2]
    marks[(marks[:, SHOWN] < _LEAST_SHOWN) | (sides.min(axis=1) < _LEAST_SIDE), CROWD] = 1
    return marks
