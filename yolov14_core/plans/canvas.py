"""What all canvases have in common."""

import numpy as np

from yolov14_core.picture import Image, Size

SIDE = 640
UNIT = SIDE * SIDE
"""The pixels of one unit of effort."""
AERIAL_EFFORTS = {"drone": 4, "bev": 4}
"""The default of the views whose objects are small."""
STRIDE = 32
LARGEST_CANVAS = 4.2 * UNIT
"""Attention costs the square of a canvas's pixels, so more than this many are split over several."""
GREY = 114
"""What the network was taught to see as nothing."""


def blank(size: Size, like: Image, fill: int = GREY) -> Image:
    return np.full((size[1], size[0], *like.shape[2:]), fill, np.uint8)


def padded(length: float) -> int:
    """The shortest side of a canvas that holds this many pixels."""
    return max(1, -(-round(length) // STRIDE)) * STRIDE


def nearest_side(length: float) -> int:
    return max(1, round(length / STRIDE)) * STRIDE
