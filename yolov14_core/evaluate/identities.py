"""Tracking a labelled set, and its IDF1 and HOTA, computed by motrics."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yolov14_core.camera import Camera
from yolov14_core.detections import Detections
from yolov14_core.evaluate.labelled import ANY_CLASS, Sample
from yolov14_core.evaluate.matching import MATCH_IOU, overlaps
from yolov14_core.evaluate.outcome import Outcome
from yolov14_core.tracking import WEAKEST, Tracker


class Follower:
    """Gives the identities that a detector at `confidence` would, to detections that were made at a lower one."""

    def __init__(self, confidence: float) -> None:
        self.confidence = confidence
        self._trackers: dict[tuple[str, str], Tracker] = {}

    def follow(self, sample: Sample, found: Detections, camera: Camera, plain: bool) -> Detections:
        frame, every = sample.frame, found.with_weak()
        if (key := (sample.camera_name, sample.video)) not in self._trackers:
            self._trackers[key] = Tracker(camera.settings)
        stamp = frame.stamp if sample.number is None else sample.number / camera.settings.fps
        reported = every.scores >= self.confidence
        seen = replace(every.select(reported), weak=every.select(~reported & (every.scores >= WEAKEST)))
        ids = np.zeros(len(every), np.int64)
        followed = self._trackers[key].follow(seen, stamp, None if plain else frame.situation.orientation)
        assert followed.ids is not None
        ids[reported] = followed.ids
        return replace(found, ids=ids[: len(found)], weak=None)


def score_identities(outcomes: Sequence[Outcome], notes: list[str]) -> dict[str, float] | None:
    """All videos and classes together. Boxes without an identity do not count. `notes` gets why there is no score."""
    if not any(outcome.found.ids is not None for outcome in outcomes):
        notes.append("The labels have identities and its detections have none, so there is no IDF1 or HOTA.")
        return None
    try:
        import motrics
    except ImportError:
        notes.append("IDF1 and HOTA need the package motrics: pip install motrics.")
        return None
    numbers: dict[Hashable, int] = {}
    true_ids, found_ids, similarities = [], [], []
    for outcome in outcomes:
        true, found, similarity = _compare(outcome)
        true_ids.append([numbers.setdefault((outcome.camera_name, outcome.video, key), len(numbers)) for key in true])
        found_ids.append([numbers.setdefault((outcome.camera_name, outcome.video, key), len(numbers)) for key in found])
        similarities.append(similarity.tolist())
    sequence = true_ids, found_ids, similarities
    clear = motrics.compute_clear_from_similarity(*sequence, MATCH_IOU)
    return {
        "idf1": round(100 * motrics.compute_identity_from_similarity(*sequence, MATCH_IOU).idf1, 3),
        "hota": round(100 * motrics.compute_hota_from_similarity(*sequence).hota, 3),
        "mota": round(100 * clear.mota, 3),
        "switches": clear.num_switches,
    }


def _compare(outcome: Outcome) -> tuple[list[Any], list[Any], NDArray[np.float64]]:
    """One frame's true and found identities, and their IoU. A label without an identity is ignored, like a crowd."""
    labels, found = outcome.labels, outcome.found
    found_ids = np.zeros(len(found), np.int64) if found.ids is None else found.ids
    true_ids = np.zeros(len(labels), np.int64) if labels.ids is None else labels.ids * ~labels.crowd
    overlap = overlaps(found.boxes, labels.boxes, labels.crowd, outcome.size[0] if outcome.wraps else None)
    overlap *= (found.class_ids[:, None] == labels.class_ids) | (labels.class_ids == ANY_CLASS)
    close = overlap >= MATCH_IOU
    excused = close[:, true_ids == 0].any(axis=1) & ~close[:, true_ids > 0].any(axis=1)
    # Some sets number each class apart. An identity that stands twice in a frame counts once.
    columns = {(labels.class_ids[column], true_ids[column]): column for column in np.flatnonzero(true_ids)[::-1]}
    rows = {found_ids[row]: row for row in np.flatnonzero(found_ids * ~excused)[::-1]}
    return list(columns), list(rows), overlap[list(rows.values())][:, list(columns.values())].T
