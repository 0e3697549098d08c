"""Each picture's pixels and labels, as augmentation starts from them."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from yolov14_core.evaluate.classes import match_classes
from yolov14_core.evaluate.labelled import ANY_CLASS
from yolov14_core.picture import Image
from yolov14_core.plans import Plan
from yolov14_core.train.data.carry import onto_pane
from yolov14_core.train.data.marks import CLASS, Marks, cropped, moved, no_marks, rolled
from yolov14_core.train.data.sets import Entry, TrainingSets

_UNKNOWN = -2
_KEPT_PLANS = 16


@dataclass(frozen=True, eq=False)
class Canvas:
    pixels: Image
    marks: Marks
    closed: bool = False


class Library:
    """Keeps the pictures that were used last, up to a number of bytes. That never changes a batch."""

    def __init__(self, sets: TrainingSets, names: Sequence[str], longest: int, budget: int) -> None:
        self.entries, self._longest, self._budget = sets.entries, longest, budget
        self._class_ids = [_class_ids(each.labelled.class_names, names) for each in sets.sets]
        self.labelled = np.zeros((len(sets.sets), len(names)), bool)
        """Sets × the model's classes. A class that a set names and never labels is not taught to be absent."""
        for entry in self.entries:
            classes = self._class_ids[entry.set_index][entry.labels.class_ids]
            self.labelled[entry.set_index, classes[classes >= 0]] = True
        self._kept: OrderedDict[int, list[Canvas]] = OrderedDict()
        self._bytes = 0
        # A plan holds on to its maps once it has drawn, so only a few copies ever draw.
        self._working: Callable[..., Plan] = lru_cache(_KEPT_PLANS)(copy)

    def canvases(self, index: int) -> list[Canvas]:
        """What the plan gives the network. For an ordinary picture, the picture."""
        if index not in self._kept:
            entry = self.entries[index]
            self._kept[index] = self._planned(entry, self._working(entry.plan)) if entry.plan else [self._plain(entry)]
            self._bytes += sum(canvas.pixels.nbytes for canvas in self._kept[index])
        self._kept.move_to_end(index)
        return self._kept[index]

    def trim(self) -> None:
        """Call between batches."""
        while self._bytes > self._budget:
            self._bytes -= sum(canvas.pixels.nbytes for canvas in self._kept.popitem(last=False)[1])

    def _marks(self, entry: Entry) -> Marks:
        labels = entry.labels
        classes = self._class_ids[entry.set_index][labels.class_ids]
        objects = entry.first_object + np.arange(len(labels))
        marks = np.column_stack([labels.boxes, classes, labels.crowd, objects, np.ones(len(labels))])
        return marks[marks[:, CLASS] != _UNKNOWN]

    def _plain(self, entry: Entry) -> Canvas:
        width, height = entry.picture.size
        scale = min(1, self._longest / max(width, height))
        size = max(1, round(width * scale)), max(1, round(height * scale))
        marks = cropped(self._marks(entry), 0, 0, width, height)
        return Canvas(entry.picture.bgr(size), moved(marks, across=size[0] / width, down=size[1] / height))

    def _planned(self, entry: Entry, plan: Plan) -> list[Canvas]:
        marks, panes, canvases = self._marks(entry), plan.panes(entry.gravity), []
        for index, pixels in enumerate(plan.render(entry.picture, entry.gravity).canvases):
            parts = [onto_pane(marks, pane, entry.picture.size) for pane in panes if pane.canvas == index]
            carried, closed = np.concatenate([no_marks(), *parts]), plan.wraps and index == 0
            canvases.append(Canvas(pixels, rolled(carried, 0, pixels.shape[1]) if closed else carried, closed))
        return canvases


def _class_ids(labelled: Sequence[str], names: Sequence[str]) -> NDArray[np.int64]:
    """The model's class for each of a set's, and last that of `ANY_CLASS`."""
    classes = match_classes(labelled, names)
    in_model = {classes.of_detector.get(name): index for index, name in reversed(list(enumerate(names)))}
    exact = {name: index for index, name in enumerate(names)}
    ids = [exact.get(name, in_model.get(classes.of_label.get(name, _UNKNOWN), _UNKNOWN)) for name in labelled]
    return np.array([*ids, ANY_CLASS], np.int64)
