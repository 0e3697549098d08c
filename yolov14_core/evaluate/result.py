"""A run's figures, as plain values that go to JSON and come back."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from yolov14_core.errors import InputError

FORMAT = "yolov14-eval-1"


@dataclass(frozen=True)
class Score:
    """Average precision, from 0 to 100, over some of the objects. None where there is no such object."""

    objects: int
    map: float | None
    """The mean over IoU thresholds 0.5 to 0.95."""
    ap50: float | None
    ap75: float | None


@dataclass(frozen=True)
class Result:
    name: str
    """Who detected."""
    labelled_set: str
    suite: str | None
    """The benchmark that was rendered from the set, if any."""
    frames: int = 0
    overall: Score = Score(0, None, None, None)
    by_class: dict[str, Score] = field(default_factory=dict)
    by_size: dict[str, Score] = field(default_factory=dict)
    by_camera: dict[str, Score] = field(default_factory=dict)
    by_angle: dict[str, Score] = field(default_factory=dict)
    """By degrees off the optical axis; without a lens, by distance from the picture's centre."""
    precision_recall: list[float] = field(default_factory=list)
    """Precision at IoU 0.5 for recalls 0, 0.01, ... 1: the mean over classes."""
    precision_recall_by_class: dict[str, list[float]] = field(default_factory=dict)
    best_threshold: dict[str, Any] | None = None
    """The confidence with the highest F1, its precision and recall, and their `curves`."""
    latency: dict[str, Any] | None = None
    """Milliseconds, and what they measure."""
    frames_recorded: int | None = None
    frames_dropped: int | None = None
    unmatched_labels: list[str] = field(default_factory=list)
    unmatched_detector: list[str] = field(default_factory=list)
    worst_frames: list[dict[str, Any]] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    tracking: dict[str, float] | None = None
    """Where the truth has identities: `idf1`, `hota` and `mota` up to 100, and the number of identity `switches`."""

    @property
    def map(self) -> float:
        return self.overall.map or 0.0

    @property
    def ap50(self) -> float:
        return self.overall.ap50 or 0.0


def results_to_json(results: Sequence[Result]) -> str:
    return json.dumps({"format": FORMAT, "runs": [asdict(result) for result in results]}, allow_nan=False) + "\n"


def read_results(path: Path) -> list[Result]:
    """Read what `results_to_json` wrote."""
    try:
        document = json.loads(path.read_bytes())
        if document["format"] != FORMAT:
            raise ValueError(document["format"])
        return [_revive(run) for run in document["runs"]]
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{path} is not a result of 'yolov14 eval --json'.") from None


def _revive(run: dict[str, Any]) -> Result:
    groups = {key: {name: Score(**score) for name, score in run[key].items()} for key in run if key.startswith("by_")}
    return Result(**{**run, **groups, "overall": Score(**run["overall"])})
