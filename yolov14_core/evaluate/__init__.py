"""Measuring a detector on labelled pictures.

result = evaluate(Detector(), read_labelled("annotations.json"), Camera(view="drone"))
result.map, result.ap50, result.by_class["person"].map
"""

from typing import Any

from yolov14_core.camera import Camera
from yolov14_core.detector import Detector
from yolov14_core.evaluate.detect import run_detector
from yolov14_core.evaluate.formats import read_labelled
from yolov14_core.evaluate.labelled import LabelledSet
from yolov14_core.evaluate.result import Result
from yolov14_core.evaluate.scoring import score
from yolov14_core.evaluate.suites import render_set

__all__ = ["LabelledSet", "Result", "evaluate", "read_labelled", "render_set", "run_detector", "score"]


def evaluate(detector: Detector, labelled: LabelledSet, camera: Camera | None = None, **options: Any) -> Result:
    """Detect and score. `options` are those of `run_detector`: `mapping`, `confidence` and `plain`."""
    return score(run_detector(detector, labelled, camera, **options))
