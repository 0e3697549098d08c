"""From a run's outcomes to its figures."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yolov14_core.errors import InputError
from yolov14_core.evaluate.identities import score_identities
from yolov14_core.evaluate.labelled import box_areas, some
from yolov14_core.evaluate.matching import Verdicts, judge, sweep_confidence
from yolov14_core.evaluate.outcome import Outcome, Run
from yolov14_core.evaluate.precision import Measure, precision_table
from yolov14_core.evaluate.result import Result, Score

MOST_DETECTIONS = 100
WORST_FRAMES = 6
Bands = dict[str, tuple[float, float]]

_ALL: Bands = {"all": (-np.inf, np.inf)}
_SIZES: Bands = {"small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, np.inf)}
_ANGLES: Bands = {f"{low}° to {high}°": (low, high) for low, high in pairwise((0, 15, 30, 45, 60, 75, 90, 135, 180))}
_RADII: Bands = {f"{low}% to {high}% out": (low, high) for low, high in pairwise((0, 25, 50, 75, 100))}


def score(run: Run, most_detections: int = MOST_DETECTIONS, suite: str | None = None) -> Result:
    """Score a run by COCO's rules. `most_detections` of each class count in each frame."""
    outcomes, names = run.outcomes, run.classes.names
    timing = Result(
        name=run.name,
        labelled_set=run.labelled.name,
        suite=suite,
        latency=_latency(run),
        frames_recorded=run.frames_recorded,
        frames_dropped=run.frames_dropped,
        settings=run.settings,
        notes=[*run.labelled.notes, *run.notes],
    )
    if not run.labelled.class_names and run.frames_recorded:
        return timing  # A recording with no truth still has a latency and drops.
    counts = np.array([_class_counts(outcome, len(names)) for outcome in outcomes])
    if not counts.any():
        unmatched = some(run.classes.unmatched_labels, 12)
        hint = f" Pair its other classes ({unmatched}) with --map LABELLED=DETECTED." if unmatched else ""
        raise InputError(f"{run.labelled.name} has no labelled object of a class that {run.name} detects.{hint}")

    def banded(part: Sequence[Outcome], measure: Measure, bands: Bands) -> tuple[dict[str, Score], NDArray[Any]]:
        table = precision_table(part, len(names), measure, list(bands.values()), most_detections)
        values = np.concatenate([measure(outcome)[0][~outcome.labels.crowd] for outcome in part])
        return {
            name: _score(table[..., band], int(((values >= low) & (values <= high)).sum()))
            for band, (name, (low, high)) in enumerate(bands.items())
        }, table

    by_size, table = banded(outcomes, _areas, _ALL | _SIZES)
    overall, table = by_size.pop("all"), table[..., 0]
    lenses_known = all(outcome.lens is not None for outcome in outcomes)
    by_angle, _ = banded(outcomes, *((_angles, _ANGLES) if lenses_known else (_radii, _RADII)))
    cameras: dict[str, list[Outcome]] = {}
    for outcome in outcomes:
        cameras.setdefault(outcome.camera_name or "camera", []).append(outcome)
    present = np.flatnonzero(counts.any(axis=0))
    verdicts = [judge(outcome) for outcome in outcomes]
    best = sweep_confidence(outcomes, verdicts)
    notes = list(timing.notes)
    tracking = score_identities(outcomes, notes) if run.labelled.has_ids else None
    if counts.max() > most_detections:
        notes.append(
            f"One frame has {counts.max()} objects of one class, and only {most_detections} detections of a class "
            "count in each frame. --max-detections raises that."
        )
    return replace(
        timing,
        frames=len(outcomes),
        overall=overall,
        by_class={names[index]: _score(table[:, :, index], int(counts[:, index].sum())) for index in present},
        by_size=by_size,
        by_camera={
            name: overall if len(cameras) == 1 else banded(part, _areas, _ALL)[0]["all"]
            for name, part in cameras.items()
        },
        by_angle={name: band for name, band in by_angle.items() if band.objects},
        precision_recall=table[0][:, present].mean(axis=1).round(4).tolist(),
        precision_recall_by_class={names[index]: table[0, :, index].round(4).tolist() for index in present},
        best_threshold=best,
        tracking=tracking,
        unmatched_labels=list(run.classes.unmatched_labels),
        unmatched_detector=list(run.classes.unmatched_detector),
        worst_frames=_worst(outcomes, verdicts, best["confidence"] if best else 0.0),
        notes=notes,
    )


def _class_counts(outcome: Outcome, classes: int) -> NDArray[np.int64]:
    return np.bincount(outcome.labels.class_ids[~outcome.labels.crowd], minlength=classes)


def _score(table: NDArray[np.float64], objects: int) -> Score:
    if np.isnan(table).all():
        return Score(objects, None, None, None)
    return Score(objects, *(round(100 * float(np.nanmean(part)), 3) for part in (table, table[0], table[5])))


def _areas(outcome: Outcome) -> tuple[NDArray[Any], NDArray[Any]]:
    return outcome.labels.areas, box_areas(outcome.found.boxes)


def _centres(outcome: Outcome) -> NDArray[np.float64]:
    boxes = np.concatenate([outcome.labels.boxes, outcome.found.boxes])
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def _angles(outcome: Outcome) -> tuple[NDArray[Any], NDArray[Any]]:
    """Degrees between each box's centre and the optical axis; -1, which is in no band, outside the lens's image."""
    assert outcome.lens is not None
    rays, valid = outcome.lens.unproject(_centres(outcome) - 0.5)
    degrees = np.where(valid, np.degrees(np.arccos(np.clip(rays[:, 2], -1, 1))), -1)
    return degrees[: len(outcome.labels)], degrees[len(outcome.labels) :]


def _radii(outcome: Outcome) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each box's distance from the picture's centre, in per cent of a corner's."""
    half = np.array(outcome.size) / 2
    shares = np.minimum(100 * np.linalg.norm(_centres(outcome) - half, axis=1) / np.linalg.norm(half), 100)
    return shares[: len(outcome.labels)], shares[len(outcome.labels) :]


def _latency(run: Run) -> dict[str, Any] | None:
    if not run.latencies:
        return None
    quantiles = np.percentile(1000 * np.array(run.latencies), np.arange(101)).round(2).tolist()
    named = {"p50": quantiles[50], "p95": quantiles[95], "p99": quantiles[99], "max": quantiles[100]}
    return {**named, "percentiles": quantiles, "measures": run.latency_means}


def _worst(outcomes: Sequence[Outcome], verdicts: Sequence[Verdicts], confidence: float) -> list[dict[str, Any]]:
    """The frames with the most missed and false boxes at the given confidence."""
    frames: list[dict[str, Any]] = [
        {
            "index": outcome.index,
            "name": outcome.name,
            "objects": int((~outcome.labels.crowd).sum()),
            "missed": int((verdict.found_at < confidence).sum()),
            "false": int((outcome.found.scores[verdict.false].astype(np.float64) >= confidence).sum()),
        }
        for outcome, verdict in zip(outcomes, verdicts, strict=True)
    ]
    frames.sort(key=lambda frame: -frame["missed"] - frame["false"])
    return [frame for frame in frames[:WORST_FRAMES] if frame["missed"] or frame["false"]]
