"""What each way of locating gives."""

from typing import NamedTuple

import numpy as np

from yolov14_core.camera.distortion import Array, Valid


class Places(NamedTuple):
    """Parallel arrays in the optical frame, as in `Detections`. Rows that are not `known` hold arbitrary values."""

    positions: Array
    covariances: Array
    solids: Array
    known: Valid

    def or_else(self, others: "Places") -> "Places":
        return Places._make(np.where(self.known, ours.T, theirs.T).T for ours, theirs in zip(self, others, strict=True))


def outer(first: Array, second: Array) -> Array:
    return np.asarray(first[..., :, None] * second[..., None, :])
