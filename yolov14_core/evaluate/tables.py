"""Results as rows of text, for the terminal and the report alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from yolov14_core.evaluate.labelled import some
from yolov14_core.evaluate.result import Result, Score
from yolov14_core.evaluate.suites import CLEAN

NONE = "–"


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]


def by_benchmark(results: Sequence[Result]) -> dict[str, list[Result]]:
    """The runs that belong side by side."""
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(result.suite or CLEAN, []).append(result)
    return groups


def suite_table(results: Sequence[Result]) -> Table:
    """The paper's Table 4: a row for each detector and a column for each benchmark."""
    groups = by_benchmark(results)
    scores = {(result.name, name): result.overall.map for name, group in groups.items() for result in group}
    rows = [
        [run, *(_figure(scores.get((run, name))) for name in groups)]
        for run in dict.fromkeys(result.name for result in results)
    ]
    return Table(f"mAP 50-95 on benchmarks rendered from {results[0].labelled_set}", ["Model", *groups], rows)


def summary_table(results: Sequence[Result]) -> Table:
    def best(key: str, scale: float = 100, digits: int = 1) -> Callable[[Result], Any]:
        return lambda result: result.best_threshold and f"{scale * result.best_threshold[key]:.{digits}f}"

    def latency(key: str) -> Callable[[Result], Any]:
        return lambda result: result.latency and _figure(result.latency[key])

    def tracking(key: str, digits: int = 1) -> Callable[[Result], Any]:
        return lambda result: result.tracking and f"{result.tracking[key]:.{digits}f}"

    figures: dict[str, Callable[[Result], Any]] = {
        "mAP 50-95": lambda result: _figure(result.overall.map),
        "AP50": lambda result: _figure(result.overall.ap50),
        "AP75": lambda result: _figure(result.overall.ap75),
        "IDF1": tracking("idf1"),
        "HOTA": tracking("hota"),
        "MOTA": tracking("mota"),
        "Identity switches": tracking("switches", 0),
        "Best confidence": best("confidence", 1, 3),
        "Precision there": best("precision"),
        "Recall there": best("recall"),
        "F1 there": best("f1"),
        "Latency p50, ms": latency("p50"),
        "Latency p95, ms": latency("p95"),
        "Latency p99, ms": latency("p99"),
        "Dropped frames": lambda result: (
            result.frames_recorded and f"{result.frames_dropped} of {result.frames_recorded}"
        ),
        "Frames scored": lambda result: result.frames,
        "Objects": lambda result: result.overall.objects,
        "View": lambda result: result.settings.get("view"),
    }
    rows = [[name, *(str(figure(result) or NONE) for result in results)] for name, figure in figures.items()]
    title = " and ".join(dict.fromkeys(result.labelled_set for result in results))
    return Table(title, ["", *(result.name for result in results)], [row for row in rows if set(row[1:]) != {NONE}])


def breakdowns(results: Sequence[Result]) -> dict[str, dict[str, list[Score | None]]]:
    """Each way of dividing the objects, with every run's score for each part."""
    in_degrees = any("°" in band for result in results for band in result.by_angle)
    ways = {
        "Size": [result.by_size for result in results],
        "Camera": [result.by_camera for result in results],
        "Angle off axis" if in_degrees else "Distance from centre": [result.by_angle for result in results],
        "Class": [result.by_class for result in results],
    }
    return {
        way: {part: [run.get(part) for run in runs] for part in dict.fromkeys(part for run in runs for part in run)}
        for way, runs in ways.items()
        if any(runs)
    }


def breakdown_tables(results: Sequence[Result]) -> list[Table]:
    def cell(score: Score | None) -> str:
        return f"{score.map:.1f} ({score.ap50:.1f})" if score and score.map is not None else NONE

    return [
        Table(
            f"mAP 50-95 (AP50) by {way.lower()}",
            [way, "Objects", *(result.name for result in results)],
            [[part, str(objects(scores)), *map(cell, scores)] for part, scores in parts.items()],
        )
        for way, parts in breakdowns(results).items()
        if len(parts) > 1
    ]


def objects(scores: Sequence[Score | None]) -> int:
    return max(score.objects for score in scores if score)


def notes(results: Sequence[Result], detector_classes_shown: int = 8) -> list[str]:
    """What a reader must know to trust the figures. A note that is not true of every run names its runs."""
    owners: dict[str, dict[str, None]] = {}
    for result in results:
        own = list(result.notes)
        if result.unmatched_labels:
            own.append(
                f"Labelled classes that match none of the detector's, and are not scored: "
                f"{', '.join(result.unmatched_labels)}. Pair them with --map LABELLED=DETECTED."
            )
        if result.unmatched_detector and result.frames:
            listed = some(result.unmatched_detector, detector_classes_shown)
            own.append(f"The detector's classes that match no labelled one, and are not scored: {listed}.")
        for note in own:
            owners.setdefault(note, {})[result.name] = None
    runs = {result.name for result in results}
    found = [note if len(names) == len(runs) else f"{', '.join(names)}: {note}" for note, names in owners.items()]
    for group in by_benchmark(results).values():
        if len({(result.frames, result.overall.objects) for result in group}) > 1:
            return [*found, "The runs were not scored on the same frames and objects, so compare them with care."]
    return found


def _figure(value: float | None) -> str:
    return NONE if value is None else f"{value:.1f}"
