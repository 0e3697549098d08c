"""What a run tells about itself: TensorBoard events, a table and curves."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from yolov14_core.files import atomic_path
from yolov14_core.train.folder import RunFolder

Row = dict[str, float]
"""`step` and `epoch`, with the values that were measured there."""
_MOST_POINTS = 200
_COLUMNS = 4


class Journal:
    def __init__(self, folder: RunFolder, rows: list[Row]) -> None:
        """`rows` are those of the steps that a resumed run has behind it."""
        from torch.utils.tensorboard import SummaryWriter

        self.rows, self._folder = rows, folder
        # A killed run has logged steps past its last checkpoint, and they are about to be logged again.
        self._board = SummaryWriter(folder.tensorboard, purge_step=int(rows[-1]["step"]) + 1 if rows else None)

    @classmethod
    @contextmanager
    def open(cls, folder: RunFolder, rows: list[Row]) -> Iterator["Journal"]:
        journal = cls(folder, rows)
        with journal._board:
            yield journal

    def add(self, step: int, epoch: float, values: Row) -> None:
        self.rows.append({"step": step, "epoch": round(epoch, 3), **values})
        for name, value in values.items():
            self._board.add_scalar(name, value, step)

    def write(self) -> None:
        self._board.flush()
        names = list(dict.fromkeys(name for row in self.rows for name in row))
        with atomic_path(self._folder.history) as partial, partial.open("w", newline="") as file:
            table = csv.DictWriter(file, names)
            table.writeheader()
            table.writerows(self.rows)
        with atomic_path(self._folder.curves) as partial:
            _draw_curves(partial, names[2:], self.rows)


def _draw_curves(path: Path, names: Sequence[str], rows: Sequence[Row]) -> None:
    from matplotlib.figure import Figure

    lines = -(-len(names) // _COLUMNS)
    figure = Figure((3.2 * _COLUMNS, 2.6 * lines))
    figure.subplots_adjust(0.05, 0.2 / lines, 0.99, 1 - 0.12 / lines, 0.28, 0.5)
    for index, name in enumerate(names):
        points = np.array([(row["epoch"], row[name]) for row in rows if name in row])
        means = np.array([part.mean(0) for part in np.array_split(points, min(len(points), _MOST_POINTS))])
        axes = figure.add_subplot(lines, _COLUMNS, index + 1, title=name, xlabel="epoch")
        axes.plot(*means.T, marker="." if len(means) < 30 else "")
    figure.savefig(path)
