"""From a graph's output to the cells that may hold an object."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Cells(NamedTuple):
    """What the network says of every cell of one canvas."""

    logits: NDArray[np.float32]
    """Cells × classes."""
    boxes_at: Callable[[NDArray[np.intp]], NDArray[np.float32]]
    """The boxes of some cells, which are given in ascending order."""

    @classmethod
    def dense(cls, outputs: Sequence[NDArray[np.float32]]) -> "Cells":
        """From the exported graph's two outputs."""
        boxes, logits = outputs
        return cls(logits[0], boxes[0].__getitem__)


class Candidates(NamedTuple):
    """One row for each cell above the threshold, before suppression."""

    boxes: NDArray[np.float32]
    scores: NDArray[np.float32]
    class_ids: NDArray[np.int64]


def logit_of(confidence: float) -> float:
    return math.log(max(confidence, 1e-12) / max(1 - confidence, 1e-12))


def pick_candidates(output: Cells, confidence: float, wanted: NDArray[np.bool_] | None) -> Candidates:
    """The cells whose best class reaches `confidence` and is among the `wanted`."""
    logits = output.logits
    threshold = logit_of(confidence)
    chosen = np.zeros(len(logits), bool)
    chosen[np.flatnonzero(logits.reshape(-1) >= threshold) // logits.shape[1]] = True
    cells = np.flatnonzero(chosen)
    class_ids = logits[cells].argmax(1)
    if wanted is not None:
        cells, class_ids = cells[wanted[class_ids]], class_ids[wanted[class_ids]]
    return Candidates(output.boxes_at(cells), 1 / (1 + np.exp(-logits[cells, class_ids])), class_ids)
