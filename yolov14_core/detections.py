"""What the detector found in one frame."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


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

    @property
    def names(self) -> list[str]:
        """The class name of each object."""
        return [self.class_names[index] for index in self.class_ids.tolist()]

    def __len__(self) -> int:
        return len(self.scores)

    def select(self, rows: NDArray[Any] | slice) -> "Detections":
        """Keep the rows named by indices, a mask or a slice."""
        bearings = None if self.bearings is None else self.bearings[rows]
        return Detections(
            self.boxes[rows], self.scores[rows], self.class_ids[rows], self.class_names, self.view, bearings
        )

    def records(self) -> list[dict[str, Any]]:
        """Plain values, as they appear in JSON output."""
        columns = {"class": self.names, "score": _rounded(self.scores, 4), "box": _rounded(self.boxes, 2)}
        if self.bearings is not None:
            columns["bearing"] = _rounded(self.bearings, 5)
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _rounded(values: NDArray[np.float32], digits: int) -> list[Any]:
    return values.astype(np.float64).round(digits).tolist()
