"""What a detector made of each labelled frame. No pixels are kept."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yolov14_core.camera import Camera
from yolov14_core.camera.lenses import Lens
from yolov14_core.detections import Detections
from yolov14_core.errors import FrameError, InputError
from yolov14_core.evaluate.classes import ClassMap, match_classes
from yolov14_core.evaluate.labelled import ANY_CLASS, LabelledSet, Labels, Sample, some
from yolov14_core.overlap import suppress
from yolov14_core.picture import Size

SAME_OBJECT_IOU = 0.7


@dataclass(frozen=True)
class Outcome:
    index: int
    """The sample's place in its set."""
    name: str
    camera_name: str
    size: Size
    labels: Labels
    found: Detections
    lens: Lens | None = None
    wraps: bool = False
    """Whether the picture's left and right edges join."""
    video: str = ""


@dataclass
class Run:
    """One detector's pass over one labelled set."""

    name: str
    labelled: LabelledSet
    classes: ClassMap
    outcomes: list[Outcome] = field(default_factory=list)
    """Their class ids index `classes.names`."""
    latencies: list[float] = field(default_factory=list)
    """Seconds."""
    latency_means: str = ""
    frames_recorded: int | None = None
    frames_dropped: int | None = None
    """Of a recorded detector: the frames in the bag, and those that it never answered."""
    settings: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def start(cls, name: str, labelled: LabelledSet, detected: Sequence[str], mapping: Iterable[str]) -> "Run":
        """Pair the classes, and stop at once if there is nothing to score."""
        rules = [mapping] if isinstance(mapping, str) else list(mapping)
        classes = match_classes(labelled.class_names, detected, rules)
        if labelled.class_names and not classes.names:
            raise InputError(
                f"No class of {labelled.name} ({some(labelled.class_names, 12)}) is named like one of {name} "
                f"({some(detected, 12) or 'it has none'}). Pair them with --map LABELLED=DETECTED."
            )
        return cls(name, labelled, classes, settings={"map": "; ".join(rules)} if rules else {})

    def add(self, index: int, sample: Sample, camera: Camera, found: Detections, lens: Lens | None = None) -> None:
        """Keep what was found in a sample, in terms of the scored classes. `lens` overrides the camera's."""
        size = sample.frame.picture.size
        labels = _relabel(sample.labels, self.labelled.class_names, self.classes)
        wraps = "panoramic" in (found.view, camera.settings.view)
        found = _rename(found, self.classes)
        lens = lens or camera.optics(size).lens
        self.outcomes.append(
            Outcome(index, sample.name, sample.camera_name, size, labels, found, lens, wraps, sample.video)
        )

    def account_for(self, unreadable: Sequence[tuple[Sample, FrameError]]) -> None:
        """Say which frames were left out because their pictures are damaged."""
        causes = [
            str(error) if sample.name in str(error) else f"{sample.name}: {error}" for sample, error in unreadable
        ]
        if causes and not self.outcomes:
            raise InputError(f"No frame of {self.labelled.name} can be read. {causes[0]}")
        if causes:
            self.notes.append(f"{len(causes)} frame(s) cannot be read, and are left out. {' '.join(causes[:5])}")


def _translate(names: tuple[str, ...], scored: dict[str, int], ids: NDArray[np.int64]) -> NDArray[np.int64]:
    """The scored class of each id, and -1 where there is none."""
    return np.array([*(scored.get(name, -1) for name in names), -1], np.int64)[ids]


def _relabel(labels: Labels, names: tuple[str, ...], classes: ClassMap) -> Labels:
    ids = _translate(names, classes.of_label, labels.class_ids)
    return replace(labels, class_ids=ids).select((ids >= 0) | (labels.class_ids == ANY_CLASS))


def _rename(found: Detections, classes: ClassMap) -> Detections:
    ids = _translate(found.class_names, classes.of_detector, found.class_ids)
    keep = ids >= 0
    if len(classes.of_detector) > len(classes.names):
        # One object reported as both a car and a truck is one vehicle, not a right answer and a false one.
        for scored in np.unique(ids[keep]):
            rows = np.flatnonzero(ids == scored)
            if len(np.unique(found.class_ids[rows])) > 1:
                keep[rows] = False
                keep[rows[suppress(found.boxes[rows], found.scores[rows], ids[rows], SAME_OBJECT_IOU)]] = True
    return replace(found, class_ids=ids, class_names=classes.names, bearings=None).select(keep)
