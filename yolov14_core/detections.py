"""What the detector found in one frame."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yolov14_core.camera.lenses import Lens
from yolov14_core.picture import Size


@dataclass(frozen=True, eq=False)
class Detections:
    """Parallel arrays with one row for each object, the highest score first."""

    boxes: NDArray[np.float32]
    """x0, y0, x1, y1 in pixels, from the outer corner of the top left pixel."""
    scores: NDArray[np.float32]
    class_ids: NDArray[np.int64]
    class_names: tuple[str, ...]
    """All of the model's classes; `class_ids` index it."""
    view: str = "pinhole"
    bearings: NDArray[np.float32] | None = None
    """Unit rays in the optical frame, where the lens is known."""
    ids: NDArray[np.int64] | None = None
    """With `track`: each object's identity from 1 up, or 0 while it has none."""
    positions: NDArray[np.float64] | None = None
    """Metres in `frame`, where a height or a depth image is known. NaN for an object that cannot be placed."""
    covariances: NDArray[np.float64] | None = None
    """Of the positions, 3 × 3 each."""
    solids: NDArray[np.float64] | None = None
    """Rough boxes in `frame`: the centre, a quaternion x, y, z, w, and the size along its axes."""
    coordinates: NDArray[np.float64] | None = None
    """Latitude and longitude of the positions, in WGS 84 degrees."""
    frame: str = ""
    """The TF frame of the positions, where it has a name. It is the optical frame, unless `target_frame` is set."""
    lens: Lens | None = None
    size: Size | None = None
    """The picture's."""
    weak: "Detections | None" = None
    """With `track`, until a tracker has seen them: the boxes just below `confidence`."""

    @property
    def names(self) -> list[str]:
        """The class name of each object."""
        return [self.class_names[index] for index in self.class_ids.tolist()]

    def __len__(self) -> int:
        return len(self.scores)

    def select(self, rows: NDArray[Any] | slice) -> "Detections":
        """Keep the rows named by indices, a mask or a slice."""
        kept: list[Any] = [value[rows] if isinstance(value, np.ndarray) else value for value in vars(self).values()]
        return Detections(*kept)

    def located(self) -> "Detections":
        """Those that have a position."""
        return self.select(slice(0) if self.positions is None else np.isfinite(self.positions[:, 0]))

    def with_weak(self) -> "Detections":
        """These, followed by the weak boxes."""
        if self.weak is None:
            return self
        columns: dict[str, Any] = {
            name: np.concatenate([value, getattr(self.weak, name)])
            for name, value in vars(self).items()
            if isinstance(value, np.ndarray)
        }
        return replace(self, weak=None, **columns)

    def records(self) -> list[dict[str, Any]]:
        """Plain values, as they appear in JSON output. What is not known of an object is left out."""
        columns = {"class": self.names, "score": _rounded(self.scores, 4), "box": _rounded(self.boxes, 2)}
        if self.ids is not None:
            columns["id"] = [identity or None for identity in self.ids.tolist()]
        if self.bearings is not None:
            columns["bearing"] = _rounded(self.bearings, 5)
        if self.positions is not None and self.covariances is not None:
            columns["position"] = _where_known(self.positions, 3)
            columns["covariance"] = _where_known(self.covariances.reshape(-1, 9), 6)
        if self.coordinates is not None:
            columns["latitude"], columns["longitude"] = (_where_known(part, 8) for part in self.coordinates.T)
        return [
            {name: value for name, value in zip(columns, row, strict=True) if value is not None}
            for row in zip(*columns.values(), strict=True)
        ]


def _rounded(values: NDArray[Any], digits: int) -> list[Any]:
    return values.astype(np.float64).round(digits).tolist()


def _where_known(values: NDArray[np.float64], digits: int) -> list[Any]:
    known = np.isfinite(values if values.ndim == 1 else values[:, 0]).tolist()
    return [value if good else None for value, good in zip(_rounded(values, digits), known, strict=True)]
