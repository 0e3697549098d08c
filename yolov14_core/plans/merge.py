"""One box for an object that several tiles saw, whole or in part."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yolov14_core.camera.distortion import Array

_EDGE_PIXELS = 2.0
_SAME_IOU = 0.5
_PIECE_INSIDE = 0.6
_PIECES_MEET = 0.15
_CUT_TRUST = 0.5
"""A piece ranks below a whole box of half its score. One that no other tile confirms keeps this share of its score."""


class Sightings(NamedTuple):
    """Parallel arrays, with boxes in the frame's pixels."""

    boxes: Array
    scores: Array
    class_ids: NDArray[np.int64]
    sources: NDArray[np.intp]
    """Sightings with the same number have been through non-maximum suppression together."""
    cut: NDArray[np.bool_]
    """Whether the box ends at an edge of its tile past which the scene goes on."""

    def select(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> "Sightings":
        return Sightings._make(column[rows] for column in self)


def touches(boxes: Array, rect: Array, sides: tuple[bool, bool, bool, bool]) -> NDArray[np.bool_]:
    """Which boxes reach one of the chosen sides (left, top, right, bottom) of a rectangle."""
    return np.asarray((((boxes - rect) * (1, 1, -1, -1) < _EDGE_PIXELS) & sides).any(axis=1))


def merge(parts: Sequence[Sightings], iou: float, period: int | None = None) -> Sightings:
    """Average whole boxes of one object, drop its pieces, and join them where no tile saw it whole.

    Boxes from one source never merge with each other. `period` is the width at which x wraps round.
    """
    seen = Sightings._make(np.concatenate(column) for column in zip(*parts, strict=True))
    weights = np.where(seen.cut, _CUT_TRUST, 1) * seen.scores
    order = np.argsort(-weights, kind="stable")
    seen, weights = seen.select(order), weights[order]
    kept, doubted = np.ones(len(order), bool), seen.cut.copy()
    boxes, scores, _, sources, cut = seen
    met = set()
    for first, second, overlap in _pairs(seen, min(iou, _SAME_IOU), period):
        repeated = (first, sources[second]) in met
        if not (kept[first] and kept[second]) or (repeated and not cut[second] and overlap <= iou):
            continue
        kept[second] = doubted[first] = False
        met.add((first, sources[second]))
        scores[first] = max(scores[first], scores[second])
        box, other = boxes[first], _beside(boxes[second], boxes[first], period)
        if cut[first] and cut[second]:
            box[:2], box[2:] = np.minimum(box[:2], other[:2]), np.maximum(box[2:], other[2:])
        elif cut[first]:
            box[:], weights[first], cut[first] = other, weights[second], False
        elif not (cut[second] or repeated):
            weights[first] += weights[second]
            box += (other - box) * (weights[second] / max(weights[first], 1e-12))
    scores[doubted] *= _CUT_TRUST
    rows = np.flatnonzero(kept)
    return seen.select(rows[np.argsort(-scores[rows], kind="stable")])


def _beside(boxes: Array, others: Array, period: int | None) -> Array:
    """Move boxes by whole periods, to be as near as they can to the others."""
    if not period:
        return boxes
    laps = np.rint((others[..., :1] + others[..., 2:3] - boxes[..., :1] - boxes[..., 2:3]) / (2 * period))
    return boxes + laps * (period, 0, period, 0)


def _pairs(seen: Sightings, same_iou: float, period: int | None) -> list[tuple[int, int, float]]:
    """Rows that show the same object, and their IoU: by the stronger row, and then the closest match first."""
    # Only rows that start within another's height are compared, so that crowded frames stay cheap.
    band = seen.class_ids * (float(np.ptp(seen.boxes[:, 1::2])) + 1)
    by_top = np.argsort(seen.boxes[:, 1] + band)
    ends = np.searchsorted((seen.boxes[:, 1] + band)[by_top], (seen.boxes[:, 3] + band)[by_top])
    counts = np.maximum(ends - np.arange(1, len(ends) + 1), 0)
    upper = np.repeat(np.arange(len(ends)), counts)
    lower = upper + 1 + np.arange(len(upper)) - np.repeat(counts.cumsum() - counts, counts)
    upper, lower = by_top[upper], by_top[lower]
    apart = seen.sources[upper] != seen.sources[lower]
    if not apart.any():
        return []
    first, second = np.minimum(upper, lower)[apart], np.maximum(upper, lower)[apart]

    ours = seen.boxes[first]
    theirs = _beside(seen.boxes[second], ours, period)
    sides = np.maximum(np.minimum(ours[:, 2:], theirs[:, 2:]) - np.maximum(ours[:, :2], theirs[:, :2]), 0)
    common = sides[:, 0] * sides[:, 1]
    areas = (seen.boxes[:, 2] - seen.boxes[:, 0]) * (seen.boxes[:, 3] - seen.boxes[:, 1]) + 1e-6
    iou = common / (areas[first] + areas[second] - common)
    first_inside, second_inside = seen.cut[first] * common / areas[first], seen.cut[second] * common / areas[second]
    matches = np.flatnonzero(
        (iou > same_iou)
        | (second_inside > _PIECE_INSIDE)
        | ((first_inside > _PIECE_INSIDE) & (iou > 0.2))
        | (seen.cut[first] & seen.cut[second] & (np.maximum(first_inside, second_inside) > _PIECES_MEET))
    )
    matches = matches[np.lexsort((-iou[matches], first[matches]))]
    return list(zip(first[matches].tolist(), second[matches].tolist(), iou[matches].tolist(), strict=True))
