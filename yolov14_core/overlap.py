"""How much boxes overlap, and non-maximum suppression."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray


def iou_matrix(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    """Intersection over union of every pair of x0, y0, x1, y1 boxes."""
    a, b = first.T[:, :, None], second.T[:, None, :]
    width = np.minimum(a[2], b[2]) - np.maximum(a[0], b[0])
    height = np.minimum(a[3], b[3]) - np.maximum(a[1], b[1])
    shared = width.clip(min=0) * height.clip(min=0)
    union = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared
    return np.asarray(shared / np.maximum(union, 1e-9))


def suppress(boxes: NDArray[Any], scores: NDArray[Any], class_ids: NDArray[Any], iou: float) -> NDArray[np.intp]:
    """Indices of the boxes that no stronger box of their class overlaps by more than `iou`, the strongest first."""
    if not len(boxes):
        return np.empty(0, np.intp)
    rectangles = boxes.astype(np.float64)
    rectangles[:, 2:] -= rectangles[:, :2]
    rectangles[:, 0] += class_ids * (float(boxes.max() - boxes.min()) + 1)  # classes lie apart, so one pass serves all
    kept = cv2.dnn.NMSBoxes(rectangles, scores.astype(np.float32), 0.0, iou)  # type: ignore[arg-type]
    return np.asarray(kept, np.intp).reshape(-1)
