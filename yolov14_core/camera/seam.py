"""Whether a frame's left and right edges join, as a panorama's do."""

import cv2
import numpy as np

from yolov14_core.camera.distortion import Array
from yolov14_core.picture import Image, Size

_ROWS = 128


def could_be_panorama(size: Size) -> bool:
    return size[1] >= 32 and abs(size[0] - 2 * size[1]) <= 2


def edges_join(pixels: Image) -> bool | None:
    """Whether the step across the seam is like that between neighbouring columns. None for a featureless frame."""
    width = pixels.shape[1]
    near = width // 32
    picked = pixels[:, [0, 1, near, width // 4, width // 2, -1 - near, -2, -1]].astype(np.float32)
    columns = cv2.resize(picked, (picked.shape[1], _ROWS), interpolation=cv2.INTER_AREA).swapaxes(0, 1)
    if np.ptp(columns, axis=1).max() < 4:
        return None
    left, by_left, near_left, quarter, middle, near_right, by_right, right = columns

    def step(first: Array, second: Array) -> float:
        return float(np.abs(first - second).mean())

    def blackness(column: Array) -> float:
        return float(np.mean(column.max(axis=1) < 24))

    # Plain borders match too, and so do the black corners of two fisheye circles side by side.
    variety = columns.std(axis=1).max(axis=1)
    plain = min(variety[0], variety[-1]) < max(4, 0.3 * min(variety[2], variety[-3]))
    two_circles = min(blackness(left), blackness(middle)) > blackness(quarter) + 0.3
    seam, neighbours = step(left, right), (step(left, by_left) + step(right, by_right)) / 2
    strangers = (step(left, near_right) + step(right, near_left)) / 2
    return bool(not plain and not two_circles and seam < 2.5 * neighbours + 1 and seam < 0.5 * strangers)
