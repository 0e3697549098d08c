"""How long each stage of a detection takes."""

import time
from collections.abc import Callable, Sequence
from itertools import cycle, islice

import numpy as np
from numpy.typing import NDArray

from yolov14_core.detector import Detector
from yolov14_core.frame import Frame
from yolov14_core.runtime.network import find_model
from yolov14_core.runtime.store import StoredModel
from yolov14_core.runtime.targets import TARGETS, allowed_targets, obstacle
from yolov14_core.settings import ModelSettings

STAGES = ("prepare", "infer", "finish")


def backends_here(settings: ModelSettings) -> list[tuple[str, str]]:
    """Each `backend` and `precision` that the settings leave open and that this machine has the libraries for."""
    model = find_model(settings.weights)
    if not isinstance(model, StoredModel):
        return [(settings.backend, settings.precision)]
    targets = allowed_targets(model, settings.backend, settings.precision)
    if settings.backend == "auto" and not model.engine_files:  # auto never takes PyTorch on a CPU
        precision = "fp32" if settings.precision == "auto" else settings.precision
        torch = [target for target in TARGETS if (target.library, target.precision) == ("torch", precision)]
        targets += [target for target in torch if not obstacle(target, model, "torch")]
    return list(dict.fromkeys((target.library, target.precision) for target in targets))


def time_stages(
    detector: Detector, frames: Sequence[Frame], warm_up: int, runs: int, advance: Callable[[], None] = lambda: None
) -> tuple[NDArray[np.float64], float]:
    """Go round the frames one at a time. Return milliseconds, runs × `STAGES`, and the mean number of objects."""
    for frame in frames:
        detector.compile(detector.prepare(frame.picture, frame.camera, frame.gravity))
    clocks, objects = [], []
    for frame in islice(cycle(frames), warm_up + runs):
        began = time.perf_counter()
        job = detector.prepare(frame.picture, frame.camera, frame.gravity)
        prepared = time.perf_counter()
        detector.infer(job)
        inferred = time.perf_counter()
        found = detector.finish(job)
        clocks.append((began, prepared, inferred, time.perf_counter()))
        objects.append(len(found))
        advance()
    return 1000 * np.diff(clocks[warm_up:], axis=1), float(np.mean(objects[warm_up:]))


def summarise(milliseconds: NDArray[np.float64]) -> dict[str, float]:
    figures = {f"p{rank}": np.percentile(milliseconds, rank) for rank in (50, 95, 99)}
    return {name: round(float(value), 3) for name, value in {**figures, "mean": milliseconds.mean()}.items()}
