"""Right, false and missed boxes at one overlap, and the confidence that balances them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yolov14_core.evaluate.labelled import ANY_CLASS, box_areas
from yolov14_core.evaluate.outcome import Outcome

MATCH_IOU = 0.5
CURVE_POINTS = np.linspace(0, 1, 101)


def overlaps(found: NDArray[Any], true: NDArray[Any], crowd: NDArray[Any], seam: float | None) -> NDArray[np.float64]:
    """COCO's overlap of each found box with each true one: IoU, or for a crowd the share of the box inside it.

    `seam` is the width of a picture whose left and right edges join.
    """
    ours, theirs = found.astype(np.float64)[:, None], true.astype(np.float64)[None]

    def shared(axis: int, shift: float) -> NDArray[np.float64]:
        high = np.minimum(ours[..., axis + 2] + shift, theirs[..., axis + 2])
        return np.maximum(high - np.maximum(ours[..., axis] + shift, theirs[..., axis]), 0)

    inside = shared(1, 0) * sum(shared(0, shift) for shift in ((-seam, 0, seam) if seam else (0,)))
    own = box_areas(found)[:, None]
    return inside / np.maximum(np.where(crowd, own, own + box_areas(true) - inside), 1e-12)


@dataclass(frozen=True)
class Verdicts:
    """One frame, matched as COCO does it: the surest detection chooses first."""

    right: NDArray[np.bool_]
    false: NDArray[np.bool_]
    """For each detection. One inside a crowd is neither."""
    found_at: NDArray[np.float64]
    """For each label, the score of the detection that found it: -inf if none did, and inf for a crowd."""


def judge(outcome: Outcome) -> Verdicts:
    labels, found = outcome.labels, outcome.found
    overlap = overlaps(found.boxes, labels.boxes, labels.crowd, outcome.size[0] if outcome.wraps else None)
    overlap *= (found.class_ids[:, None] == labels.class_ids) | (labels.class_ids == ANY_CLASS)
    excused = (overlap[:, labels.crowd] >= MATCH_IOU).any(axis=1)
    overlap[:, labels.crowd] = 0
    right = np.zeros(len(found), bool)
    found_at = np.where(labels.crowd, np.inf, -np.inf)
    for row in np.flatnonzero((overlap >= MATCH_IOU).any(axis=1)):
        best = overlap[row].argmax()
        if overlap[row, best] >= MATCH_IOU:
            right[row], found_at[best] = True, found.scores[row]
            overlap[:, best] = 0
    return Verdicts(right, ~right & ~excused, found_at)


def sweep_confidence(outcomes: Sequence[Outcome], verdicts: Sequence[Verdicts]) -> dict[str, Any] | None:
    """Precision, recall and F1 over all objects as the confidence moves, and where F1 peaks. None if it never rises."""
    counted = np.concatenate([verdict.right | verdict.false for verdict in verdicts])
    scores = np.concatenate([outcome.found.scores for outcome in outcomes])[counted].astype(np.float64)
    right = np.concatenate([verdict.right for verdict in verdicts])[counted]
    if not right.any():
        return None
    objects = sum(int((~outcome.labels.crowd).sum()) for outcome in outcomes)
    every, correct = np.sort(scores), np.sort(scores[right])

    def at(confidences: NDArray[np.float64]) -> dict[str, NDArray[np.float64]]:
        shown = len(every) - np.searchsorted(every, confidences)
        hits = len(correct) - np.searchsorted(correct, confidences)
        return {
            "confidence": confidences,
            "precision": np.where(shown > 0, hits / np.maximum(shown, 1), 1.0),
            "recall": hits / objects,
            "f1": 2 * hits / (shown + objects),
        }

    # Three decimals, so that the figures hold for the threshold as it is printed and typed.
    tried = at(np.unique(np.floor(correct * 1000) / 1000))
    peak = tried["f1"].argmax()
    return {
        **{name: round(float(values[peak]), 4) for name, values in tried.items()},
        "curves": {name: values.round(4).tolist() for name, values in at(CURVE_POINTS).items()},
    }
