"""Labelled sets, checked and ready to be read in any order."""

import hashlib
import logging
import os
import zlib
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from yolov14_core.camera import Camera
from yolov14_core.camera.gravity import Gravity
from yolov14_core.camera.seam import could_be_panorama
from yolov14_core.errors import FrameError, InputError
from yolov14_core.evaluate.classes import match_classes
from yolov14_core.evaluate.labelled import LabelledSet, Labels, Sample
from yolov14_core.picture import DecodedOnce, Picture
from yolov14_core.plans import Plan
from yolov14_core.progress import track
from yolov14_core.train.data.planning import QuietPlanner
from yolov14_core.train.data.spool import Spool

logger = logging.getLogger(__name__)

_CHECKERS = min(8, os.cpu_count() or 1)
_SPARSE = 16
_PLAIN = (Camera(), Camera(view="pinhole"))


@dataclass(frozen=True)
class TrainingSet:
    labelled: LabelledSet
    camera: Camera = field(default_factory=Camera)
    """For frames that have none."""
    repeat: int = 1
    """How often each picture comes in an epoch."""
    game: bool = False
    """Whether its pictures come from a game or a simulator, which the domain losses must know."""


@dataclass(frozen=True, eq=False)
class Entry:
    """One sound picture."""

    picture: Picture
    labels: Labels
    set_index: int
    first_object: int
    """Its objects are numbered from here."""
    plan: Plan | None
    """None for an upright pinhole, whose pictures may be rendered into other views."""
    gravity: Gravity | None
    fingerprint: int
    """Of its pixels and its camera."""


class TrainingSets:
    """Every picture is decoded once. Each bad one is named in the log, and left out."""

    def __init__(self, sets: Sequence[TrainingSet | LabelledSet]) -> None:
        self.sets = [each if isinstance(each, TrainingSet) else TrainingSet(each) for each in sets]
        self.class_names = _all_names([each.labelled.class_names for each in self.sets])
        self.entries: list[Entry] = []
        self.problems: list[str] = []
        self._spool, self._planner, self._objects = Spool(), QuietPlanner(), 0
        for index in range(len(self.sets)):
            self._add(index)
        self.epoch = np.repeat(np.arange(len(self.entries)), [self.sets[e.set_index].repeat for e in self.entries])
        """The entries of one epoch."""

    def __len__(self) -> int:
        return len(self.epoch)

    @property
    def digest(self) -> str:
        """Changes with the pictures, their order, labels and cameras, and not with where the sets lie."""
        summary = hashlib.sha256(repr([(s.labelled.class_names, s.repeat, s.game) for s in self.sets]).encode())
        for entry in self.entries:
            summary.update(repr((entry.set_index, entry.fingerprint, entry.gravity)).encode())
            for column in (entry.labels.boxes, entry.labels.class_ids, entry.labels.crowd):
                summary.update(column.tobytes())
        return summary.hexdigest()

    @property
    def files(self) -> list[Path]:
        return [file for each in self.sets for file in each.labelled.files]

    def _add(self, index: int) -> None:
        labelled, start = self.sets[index].labelled, len(self.entries)
        for note in labelled.notes:
            self._complain(f"{labelled.name}: {note}")
        for sample, decoding in track(self._decoded(labelled), f"Checking {labelled.name}", len(labelled), "pictures"):
            try:
                self.entries.append(self._entry(index, sample, *decoding.result()))
            except FrameError as error:
                named = str(error) if Path(sample.name).name in str(error) else f"{sample.name}: {error}"
                self._complain(f"{named} It is left out.")
        added = self.entries[start:]
        objects = sum(int((~entry.labels.crowd).sum()) for entry in added)
        if not added:
            raise InputError(f"No picture of {labelled.name} can be used. {' '.join(self.problems[-1:])}".strip())
        if index == len(self.sets) - 1 and all(entry.labels.crowd.all() for entry in self.entries):
            raise InputError(f"There is no object to learn in {', '.join(s.labelled.name for s in self.sets)}.")
        views = Counter(entry.plan.view if entry.plan else "pinhole" for entry in added)
        kinds = " and ".join(f"{count} {view}" for view, count in views.items())
        logger.info("%s: %s pictures, %d objects.", labelled.name, kinds, objects)

    def _decoded(self, labelled: LabelledSet) -> Iterator[tuple[Sample, "Future[tuple[Picture, Picture]]"]]:
        """Each sample with its lasting picture and its pixels. Only a few are in memory at once."""

        def decode(sample: Sample) -> tuple[Picture, Picture]:
            picture = sample.frame.picture
            lasting = self._spool.add(picture.bgr()) if labelled.render else self._spool.keep(picture)
            decoded = DecodedOnce(lasting)
            decoded.bgr()
            return lasting, decoded

        pending: deque[tuple[Sample, Future[tuple[Picture, Picture]]]] = deque()
        # A bag's frames share a white level, which must see them in order.
        with ThreadPoolExecutor(_CHECKERS if isinstance(labelled.samples, list) else 1) as pool:
            for _, sample in labelled.each():
                pending.append((sample, pool.submit(decode, sample)))
                if len(pending) > _CHECKERS:
                    yield pending.popleft()
            yield from pending

    def _entry(self, index: int, sample: Sample, lasting: Picture, decoded: Picture) -> Entry:
        frame, boxes = sample.frame, sample.labels.boxes
        camera = frame.camera or self.sets[index].camera
        plan = None
        if camera not in _PLAIN or frame.gravity or could_be_panorama(lasting.size):
            plan = self._planner.plan(camera, decoded)
            if not frame.gravity and _is_plain(plan, camera):
                plan = None
        inside = np.minimum(boxes[:, 2:], lasting.size) - np.maximum(boxes[:, :2], 0)
        sound = inside.min(axis=1) > 0
        if not sound.all():
            self._complain(f"{sample.name}: {(~sound).sum()} box(es) are empty or outside the picture, and left out.")
        first, self._objects = self._objects, self._objects + len(boxes)
        seen = (lasting.size, plan and (plan.view, plan.lens, camera.gravity, camera.settings.effort))
        fingerprint = zlib.crc32(repr(seen).encode() + decoded.bgr()[::_SPARSE, ::_SPARSE].tobytes())
        return Entry(lasting, sample.labels.select(sound), index, first, plan, frame.gravity, fingerprint)

    def _complain(self, problem: str) -> None:
        self.problems.append(problem)
        logger.warning("%s", problem)


def _is_plain(plan: Plan, camera: Camera) -> bool:
    settings = camera.settings
    return plan.view == "pinhole" and not (settings.roll or settings.effort or camera.mask)


def _all_names(groups: Sequence[tuple[str, ...]]) -> tuple[str, ...]:
    """A class that several sets have keeps its first spelling."""
    names: tuple[str, ...] = ()
    for group in groups:
        names += tuple(dict.fromkeys(match_classes(group, names).unmatched_labels))
    return names
