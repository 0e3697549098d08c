"""Line charts, as the coordinates that the report's template draws."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from yolov14_core.evaluate.result import Result

WIDTH, HEIGHT = 300, 180
_STEPS = (1, 2, 4, 6, 8, 10)


@dataclass(frozen=True)
class Chart:
    """Each curve has 101 values, evenly spaced from 0 to `x_top`."""

    title: str
    x_label: str
    y_label: str
    curves: Sequence[Sequence[float] | None]
    """One for each run."""
    x_top: float = 1
    y_top: float = 1
    marks: Sequence[tuple[float, float] | None] = ()

    def place(self, x: float, y: float) -> tuple[float, float]:
        return round(WIDTH * x / self.x_top, 1), round(HEIGHT * (1 - y / self.y_top), 1)

    def points(self, curve: Sequence[float]) -> str:
        spots = zip(np.linspace(0, self.x_top, len(curve)).tolist(), curve, strict=True)
        return " ".join("{:g},{:g}".format(*self.place(x, y)) for x, y in spots)


def run_charts(results: Sequence[Result]) -> list[Chart]:
    best = [result.best_threshold for result in results]
    latencies = [result.latency["percentiles"] if result.latency else None for result in results]
    charts = [
        Chart("Precision and recall at IoU 0.5", "Recall", "Precision", [run.precision_recall for run in results]),
        Chart(
            "F1, and the best confidence",
            "Confidence",
            "F1",
            [peak["curves"]["f1"] if peak else None for peak in best],
            marks=[(peak["confidence"], peak["f1"]) if peak else None for peak in best],
        ),
        Chart(
            "Latency",
            "Percentile of frames",
            "ms",
            latencies,
            x_top=100,
            y_top=_round_up(max((curve[-1] for curve in latencies if curve), default=1)),
        ),
    ]
    return [chart for chart in charts if any(chart.curves)]


def class_charts(results: Sequence[Result]) -> list[Chart]:
    names = dict.fromkeys(name for result in results for name in result.precision_recall_by_class)
    return [
        Chart(name, "Recall", "Precision", [result.precision_recall_by_class.get(name) for result in results])
        for name in names
    ]


def _round_up(value: float) -> float:
    decade = 10.0 ** np.floor(np.log10(max(value, 1.0)))
    return float(next(step * decade for step in _STEPS if step * decade >= value))
