"""Whether a frame's left and right edges join, as a panorama's do."""

import cv2
import numpy as np

from yolov14_core.picture import Image, Size

_ROWS = 128


def could_be_panorama(size: Size) -> bool:
    return size[1] >= 32 and abs(size[0] - 2 * size[1]) <= 2


def edges_join(pixels: Image) -> bool | None:
    """Whether the step across the seam is like that between neighbouring columns. None for a featureless frame."""
    width = pixels.shape[1]
    near = width // 32
    picked = pixels[:, [0, -1, 1, -2, near, -1 - near, width // 4, width // 2 - 1, width // 2, 3 * width // 4]]
    left, right, *others = cv2.resize(picked.astype(np.float32), (10, _ROWS), interpolation=cv2.INTER_AREA).swapaxes(
        0, 1
    )
    if max(float(np.ptp(column, axis=0).max()) for column in (left, right, *others)) < 4:
        return None

    def step(first: np.ndarray, second: np.ndarray) -> float:
        return float(np.abs(first - second).mean())

    seam, neighbours = step(left, right), (step(left, others[0]) + step(right, others[1])) / 2
    strangers = (step(left, others[3]) + step(right, others[2])) / 2
    # Plain borders match too, but then the edges are featureless. Two fisheye circles side by side touch the edges
    # only half-way up, and the middle of the frame just as they do the edges.
    featured = min(float(left.std(axis=0).max()), float(right.std(axis=0).max())) > 2
    dark = float(np.mean(np.maximum(left, others[6]).max(axis=1) < 16)) > 0.5 and step(left, others[4]) > 20
    return featured and not dark and seam < 2.5 * neighbours + 1 and seam < 0.5 * strangers
