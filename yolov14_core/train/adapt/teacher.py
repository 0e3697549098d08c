"""The slow teacher, and the labels that it gives."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from yolov14_core.camera import Camera
from yolov14_core.detections import Detections
from yolov14_core.detector import Detector
from yolov14_core.errors import FrameError, InputError
from yolov14_core.evaluate.classes import match_classes
from yolov14_core.evaluate.labelled import Labels, Sample, box_areas, some
from yolov14_core.frame import Frame
from yolov14_core.overlap import suppress
from yolov14_core.plans.canvas import UNIT
from yolov14_core.progress import track
from yolov14_core.train.adapt.frames import Taken
from yolov14_core.train.adapt.settings import AdaptSettings

logger = logging.getLogger(__name__)

_CONFIDENCE, _HUB_CONFIDENCE = 0.3, 0.7
"""DETR and its kin score much higher than YOLO."""
_DOUBT = 0.5
"""A box with this share of a label's least score may well be an object, so it is no background."""
_SAME_OBJECT_IOU = 0.6
_LEAST_GAIN, _MOST_GAIN = 2, 4
"""The teacher's pixels for each of the model's."""
_MOST_EFFORT = 100


@dataclass(frozen=True)
class Labelled(Sample):
    """Its crowds are the boxes that the teacher doubts."""

    scores: NDArray[np.float32] = field(kw_only=True)


class Teacher:
    """Labels frames with those of the model's classes that it has too."""

    def __init__(self, model: Detector, settings: AdaptSettings, mapping: Iterable[str] = ()) -> None:
        self._model, self._settings = model, settings
        weights = settings.teacher or model.settings.weights
        self.name = Path(weights).name if Path(weights).expanduser().exists() else weights
        self._confidence = settings.teacher_confidence or (
            _HUB_CONFIDENCE if weights.startswith("hf:") else _CONFIDENCE
        )
        self._detector = Detector(weights, confidence=_DOUBT * self._confidence)
        self._detector.expect_few_frames()
        wanted, own = model.settings.classes or model.names, self._detector.names
        classes = match_classes(wanted, own, mapping)
        if not classes.names:
            raise InputError(
                f"No class of the teacher ({some(own, 12)}) is named like one of the model's ({some(wanted, 12)}). "
                "Pair them with --map MODEL=TEACHER."
            )
        if joined := [name for name in classes.names if name not in wanted]:
            raise InputError(f"The teacher cannot tell the model's classes {joined[0]} apart: --map joins them.")
        if classes.unmatched_labels:
            logger.info("The teacher lacks these classes, so they are not taught: %s.", some(classes.unmatched_labels))
        self.class_names = classes.names
        self._class_ids = np.array([classes.of_detector.get(name, -1) for name in own])
        self.efforts: dict[str, float] = {}
        """By camera."""

    def label(self, taken: Sequence[Taken]) -> list[Labelled]:
        results = track(self._detector.stream(self._at_high_effort(taken)), "Labelling", len(taken))
        labelled = []
        for each, (_, found) in zip(taken, results, strict=True):
            if isinstance(found, FrameError):
                raise InputError(f"{each.frame.source}: {found}")
            labelled.append(self._labelled(each, found))
        return labelled

    def _at_high_effort(self, taken: Sequence[Taken]) -> Iterator[Frame]:
        for each in taken:
            camera = each.frame.camera or self._model.camera
            if each.camera_name not in self.efforts:
                self.efforts[each.camera_name] = self._settings.teacher_effort or self._usual_effort(each.frame, camera)
            yield replace(each.frame, camera=camera.with_effort(self.efforts[each.camera_name]))

    def _usual_effort(self, frame: Frame, camera: Camera) -> float:
        """Past twice the frame's own pixels, more of them only outgrow the network."""
        canvases = self._model.prepare(frame.picture, camera, frame.gravity).rendering.canvases
        own = sum(canvas.shape[0] * canvas.shape[1] for canvas in canvases)
        width, height = frame.picture.size
        pixels = min(max(2 * width * height, _LEAST_GAIN * own), _MOST_GAIN * own)
        return min(max(round(2 * pixels / UNIT), 1) / 2, _MOST_EFFORT)

    def _labelled(self, taken: Taken, found: Detections) -> Labelled:
        found = replace(found, class_ids=self._class_ids[found.class_ids])
        found = found.select(found.class_ids >= 0)
        found = found.select(suppress(found.boxes, found.scores, found.class_ids, _SAME_OBJECT_IOU))
        boxes = found.boxes.astype(np.float64)
        labels = Labels(boxes, found.class_ids, found.scores < self._confidence, box_areas(boxes))
        return Labelled(taken.frame, labels, taken.camera_name, scores=found.scores)
