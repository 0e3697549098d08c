"""Rotations as matrices and as quaternions."""

from collections.abc import Sequence

import cv2
import numpy as np

from yolov14_core.camera.distortion import Array
from yolov14_core.camera.history import unit


def rotation_matrix(quaternion: Sequence[float] | Array) -> Array:
    """The matrix of a quaternion x, y, z, w of any length."""
    x, y, z, w = unit(np.asarray(quaternion, float)).tolist()
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
            [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
            [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
        ]
    )


def quaternion_of(rotation: Array) -> Array:
    """x, y, z, w: the inverse of `rotation_matrix`."""
    vector = cv2.Rodrigues(rotation)[0].ravel()
    angle = float(np.linalg.norm(vector))
    return np.append(vector * np.sinc(angle / (2 * np.pi)) / 2, np.cos(angle / 2))
