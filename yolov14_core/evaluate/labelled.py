"""Pictures with their true boxes, whatever format they came in."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from yolov14_core.frame import Frame
from yolov14_core.outputs.text import describe

ANY_CLASS = -1
"""The class of a region in which nothing counts."""

Row = tuple[Sequence[float], int, bool, float | None]
"""One label: box, class id, whether it is a crowd, and its area if that is not the box's."""


@dataclass(frozen=True, eq=False)
class Labels:
    """Parallel arrays with one row for each labelled object or region."""

    boxes: NDArray[np.float64]
    """x0, y0, x1, y1 in pixels, as in `Detections`."""
    class_ids: NDArray[np.int64]
    """Indices into the set's class names, or `ANY_CLASS`."""
    crowd: NDArray[np.bool_]
    """Crowds and ignored regions: they need not be found, and detections inside them are not false."""
    areas: NDArray[np.float64]
    """What decides between small, medium and large."""
    ids: NDArray[np.int64] | None = None
    """Each object's identity, or 0, in a set that has them."""

    @classmethod
    def from_rows(cls, rows: Iterable[Row]) -> "Labels":
        boxes, class_ids, crowd, stated = list(zip(*rows, strict=True)) or [()] * 4
        corners = np.array(boxes, np.float64).reshape(-1, 4)
        areas = np.array(stated, np.float64)
        areas = np.where(np.isnan(areas), box_areas(corners), areas)
        return cls(corners, np.array(class_ids, np.int64), np.array(crowd, bool), areas)

    def __len__(self) -> int:
        return len(self.class_ids)

    def select(self, rows: NDArray[Any]) -> "Labels":
        return replace(self, **{name: value[rows] for name, value in vars(self).items() if value is not None})


def box_areas(boxes: NDArray[Any]) -> NDArray[np.float64]:
    return np.prod(boxes[:, 2:] - boxes[:, :2], axis=1, dtype=np.float64)


def sound_boxes(boxes: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray(np.isfinite(boxes).all(axis=1) & (boxes[:, 2:] >= boxes[:, :2]).all(axis=1))


@dataclass(frozen=True)
class Sample:
    """One frame and its labels."""

    frame: Frame
    labels: Labels
    camera_name: str = ""
    """Samples with the same name are scored together: a topic, or a sub-folder."""
    video: str = ""
    """Identities hold within one camera's samples of one video, which come in order."""
    number: int | None = None
    """The frame's place in its video."""

    @property
    def name(self) -> str:
        return describe(self.frame)


class Samples(Protocol):
    """A list, or something that reads its samples again on each pass."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Sample]: ...


@dataclass(frozen=True)
class LabelledSet:
    name: str
    class_names: tuple[str, ...]
    samples: Samples
    """A list for sets made of files. Pixels are decoded only when they are asked for."""
    files: tuple[Path, ...] = ()
    """Every file that the set is made of, so that no output replaces one."""
    notes: tuple[str, ...] = ()
    """What the reader left out, for the user."""
    limit: int | None = None
    """Only this many of the samples are used."""
    render: Callable[[int, Sample], Sample] | None = None
    """Turns a sample, given its index, into the one that is scored."""
    has_ids: bool = False
    """Whether the labels say which object is which."""

    def __len__(self) -> int:
        return min(len(self.samples), self.limit or len(self.samples))

    def each(self, only: Container[int] | None = None) -> Iterator[tuple[int, Sample]]:
        """The samples as they are scored, with their indices."""
        for index, sample in enumerate(islice(self.samples, self.limit)):
            if only is None or index in only:
                yield index, self.render(index, sample) if self.render else sample


def some(names: Sequence[object], shown: int = 5) -> str:
    """List the first few of many names."""
    more = f" and {len(names) - shown} more" if len(names) > shown else ""
    return ", ".join(map(str, names[:shown])) + more
