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
    best: NDArray[np.float32] | None = None
    """Each cell's highest logit, if the graph has found it."""

    @classmethod
    def dense(cls, outputs: Sequence[NDArray[np.float32]]) -> "Cells":
        """From the exported graph's two outputs."""
        boxes, logits = outputs
        return cls(logits[0], boxes[0].__getitem__)


class Candidates(NamedTuple):
    """One row for each cell and set of classes above the threshold, before suppression."""

    boxes: NDArray[np.float32]
    scores: NDArray[np.float32]
    class_ids: NDArray[np.int64]


def logit_of(confidence: float) -> float:
    return math.log(max(confidence, 1e-12) / max(1 - confidence, 1e-12))


def pick_candidates(
    output: Cells, confidence: float, wanted: NDArray[np.bool_] | None, sets: Sequence[slice]
) -> Candidates:
    """Each cell's best class in each of the `sets`, if it reaches `confidence` and is among the `wanted`."""
    logits, threshold = output.logits, logit_of(confidence)
    cells = np.flatnonzero((logits.max(1) if output.best is None else output.best) >= threshold)
    class_ids = np.stack([logits[cells, each].argmax(1) + each.start for each in sets], axis=1)
    best = logits[cells[:, None], class_ids]
    kept = best >= threshold if wanted is None else (best >= threshold) & wanted[class_ids]
    counts = kept.sum(1)
    boxes = output.boxes_at(cells[counts > 0]).repeat(counts[counts > 0], axis=0)
    return Candidates(boxes, 1 / (1 + np.exp(-best[kept])), class_ids[kept])
