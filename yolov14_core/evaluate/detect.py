"""Running a detector over a labelled set."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from yolov14_core.camera import Camera
from yolov14_core.camera.lenses import Lens
from yolov14_core.detections import Detections
from yolov14_core.detector import Detector
from yolov14_core.errors import FrameError
from yolov14_core.evaluate.identities import Follower
from yolov14_core.evaluate.labelled import LabelledSet
from yolov14_core.evaluate.outcome import Run
from yolov14_core.frame import Frame
from yolov14_core.progress import track
from yolov14_core.settings import ModelSettings

SCORING_CONFIDENCE = 0.005
_TRACKING_CONFIDENCE = ModelSettings().confidence


def run_detector(
    detector: Detector,
    labelled: LabelledSet,
    camera: Camera | None = None,
    *,
    mapping: Iterable[str] = (),
    confidence: float = SCORING_CONFIDENCE,
    plain: bool = False,
) -> Run:
    """Detect in every frame, one at a time, so that each one's latency is its own.

    `camera` is for frames that have none; by default it is the detector's. `plain` hides all that is known about the
    camera from the detector, which leaves the plain resize. The detector has its own confidence back afterwards.
    Where the labels have identities it tracks too, at the default confidence unless another is given.
    """
    name = Path(detector.settings.weights).stem + (", plain resize" if plain else "")
    run = Run.start(name, labelled, detector.settings.classes or detector.names, mapping)
    views: dict[str, None] = {}
    backends: dict[str, None] = {}
    unreadable = []
    follower = Follower(_TRACKING_CONFIDENCE if confidence == SCORING_CONFIDENCE else confidence)
    with _updated(detector, confidence=confidence, track=labelled.has_ids):
        for index, sample in track(labelled.each(), f"{labelled.name}: {name}", len(labelled)):
            frame = sample.frame
            true_camera = frame.camera or camera or detector.camera
            told = Frame(frame.source, frame.picture, camera=Camera(view="pinhole")) if plain else frame
            try:
                found, lens, seconds = _timed(detector, told, told.camera or true_camera)
                if plain and not true_camera.calibration and true_camera.optics(frame.picture.size).lens:
                    # Such a lens is fitted to the image circle, and both runs must measure angles with the same one.
                    lens = detector.prepare(frame.picture, true_camera).plan.lens
            except FrameError as error:
                unreadable.append((sample, error))
                continue
            if labelled.has_ids:
                found = follower.follow(sample, found, true_camera, plain)
            run.add(index, sample, true_camera, found, lens)
            run.latencies.append(seconds)
            views[found.view] = backends[detector.backend] = None
        backend = " and ".join(backends)
        settings = {**detector.settings.values(), "backend": backend}
    run.latency_means = f"from the frame's bytes to its boxes, on {backend} at confidence {confidence:g}"
    run.account_for(unreadable)
    if not plain:
        defaults = Camera().settings.values()
        given = {key: value for key, value in true_camera.settings.values().items() if value != defaults[key]}
        settings |= {"effort": given.get("effort")} if labelled.render else given
    settings |= {"weights": Path(detector.settings.weights).name, "classes": ", ".join(detector.settings.classes)}
    settings["track"] = f"at confidence {follower.confidence:g}" if labelled.has_ids else None
    run.settings |= {key: value for key, value in settings.items() if value not in (None, "", "auto")}
    run.settings["view"] = ", ".join(views)
    return run


@contextmanager
def _updated(detector: Detector, **settings: Any) -> Iterator[None]:
    before = {name: getattr(detector.settings, name) for name in settings}
    detector.update(**settings)
    try:
        yield
    finally:
        detector.update(**before)


def _timed(detector: Detector, frame: Frame, camera: Camera) -> tuple[Detections, Lens | None, float]:
    """Compiling for a new shape happens once for each camera, so it is no part of a frame's latency."""
    start = time.perf_counter()
    job = detector.prepare(frame.picture, camera, frame.gravity)
    seconds = time.perf_counter() - start
    if not detector.is_compiled(job):
        detector.compile(job)
    start = time.perf_counter()
    detector.infer(job)
    found = detector.finish(job)
    return found, job.plan.lens, seconds + time.perf_counter() - start
