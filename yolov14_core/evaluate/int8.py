"""Calibrating a model for INT8 on a user's own frames, and checking that it still finds what it found in floats."""

import logging
import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from yolov14_core.detections import Detections
from yolov14_core.detector import Detector, Job
from yolov14_core.errors import FrameError, InputError, ModelError
from yolov14_core.overlap import iou_matrix
from yolov14_core.progress import track
from yolov14_core.runtime.calibrate import measure_ranges
from yolov14_core.runtime.store import StoredModel
from yolov14_core.sources.source import Source

log = logging.getLogger(__name__)

_MOST_FRAMES, _FEWEST_FRAMES = 160, 20
_MOST_BYTES = 500e6
_HELD_BACK = 4
"""One frame in so many is kept out of the calibration, for the check."""
_FEWEST_OBJECTS = 10
_SURE, _SEEN, _SAME_PLACE = 0.4, 0.15, 0.7
LEAST_AGREEMENT = 0.95


def write_int8(model: StoredModel, source: Source, path: Path) -> None:
    """Write the exported model with its activations' ranges. The caller keeps the file only if this returns.

    Raises:
        InputError: if the source has too few frames or objects to judge by.
        ModelError: if the INT8 model finds other things than the FP32 one.
    """
    reference = Detector(model.path, precision="fp32", confidence=_SEEN)
    reference.expect_few_frames()
    jobs = list(_sample(reference, source))
    if len(jobs) < _FEWEST_FRAMES:
        raise InputError(f"INT8 needs at least {_FEWEST_FRAMES} readable frames to calibrate on, and got {len(jobs)}.")
    held_back = jobs[_HELD_BACK - 1 :: _HELD_BACK]
    del jobs[_HELD_BACK - 1 :: _HELD_BACK]
    canvases = [pair for job in jobs for pair in zip(job.variants, job.rendering.canvases, strict=True)]
    ranges = measure_ranges(model, track(sorted(canvases, key=lambda pair: pair[0]), "Calibrating", unit="canvases"))

    exported = model.exported()
    replace(model.card, precision="int8", ranges=ranges).write_into(exported)
    path.write_bytes(exported.SerializeToString())

    quantised = Detector(path, precision="int8")
    quantised.expect_few_frames()
    agreed = np.concatenate([_agreement(_run(reference, job), _run(quantised, job)) for job in held_back])
    if len(agreed) < 2 * _FEWEST_OBJECTS:
        raise InputError(
            f"INT8 cannot be checked: the {len(held_back)} frames held back show fewer than {_FEWEST_OBJECTS} objects "
            "that the model is sure of. Calibrate on frames that show what it is to find."
        )
    verdict = f"On {len(held_back)} frames held back, INT8 and FP32 agree on {agreed.mean():.1%} of their detections"
    if agreed.mean() < LEAST_AGREEMENT:
        raise ModelError(
            f"{verdict}, and {LEAST_AGREEMENT:.0%} is needed. Use more varied frames, or stay with floats."
        )
    log.info("%s.", verdict)


def _sample(detector: Detector, source: Source) -> Iterator[Job]:
    """Frames spread over the whole source, rendered as they will be when it runs."""
    total, most, due = source.total or _MOST_FRAMES, _MOST_FRAMES, 0.0
    for index, frame in enumerate(islice(source.frames, 2 * total)):
        if index < due:
            continue
        try:
            job = detector.prepare(frame.picture, frame.camera, frame.gravity)
        except FrameError as error:
            log.warning("Skipping a frame: %s", error)
            continue
        size = sum(canvas.nbytes for canvas in job.rendering.canvases)
        most = min(most, max(_FEWEST_FRAMES, math.floor(_MOST_BYTES / size)))
        due += total / most
        yield job


def _run(detector: Detector, job: Job) -> Detections:
    detector.infer(job)
    return detector.finish(job)


def _agreement(first: Detections, second: Detections) -> np.ndarray:
    """For each detection that one side is sure of, whether the other side saw the same thing there."""
    same = (iou_matrix(first.boxes, second.boxes) >= _SAME_PLACE) & (first.class_ids[:, None] == second.class_ids)
    return np.concatenate([same.any(1)[first.scores >= _SURE], same.any(0)[second.scores >= _SURE]])
