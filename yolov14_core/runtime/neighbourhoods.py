"""Running a graph that `box_stage` has cut in two."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yolov14_core.picture import Image
from yolov14_core.runtime.backends.protocol import Runner
from yolov14_core.runtime.candidates import Cells
from yolov14_core.runtime.variant import Variant
from yolov14_core.strides import STRIDES

Stage = Callable[[list[NDArray[Any]]], Sequence[NDArray[Any]]]
"""A compiled graph: its inputs to its outputs, in their order."""


class Neighbourhoods:
    """For one canvas shape, each cell's 3×3 neighbours, from which the second stage's inputs are made."""

    def __init__(self, variant: Variant) -> None:
        shapes = [(variant.height // stride, variant.width // stride) for stride in STRIDES]
        self._starts = np.cumsum([0, *(height * width for height, width in shapes)])
        tables = []
        for start, (height, width) in zip(self._starts, shapes, strict=False):
            cells = np.arange(start, start + height * width, dtype=np.int32).reshape(height, width)
            if variant.wraps:
                padded = np.pad(np.pad(cells, ((0, 0), (1, 1)), "wrap"), ((1, 1), (0, 0)), constant_values=-1)
            else:
                padded = np.pad(cells, 1, constant_values=-1)
            tables.append(np.lib.stride_tricks.sliding_window_view(padded, (3, 3)).reshape(-1, 9))
        self._neighbours = np.concatenate(tables)
        """Cells × 9; -1 stands for the padding."""

    def runner(self, first: Stage, second: Stage) -> Runner:
        def run(canvas: Image) -> Cells:
            logits, best, *pyramid = first([canvas[None]])
            return Cells(logits[0], partial(self._boxes_at, second, pyramid), best[0])

        return run

    def _boxes_at(self, second: Stage, pyramid: list[NDArray[Any]], cells: NDArray[np.intp]) -> NDArray[np.float32]:
        if not len(cells):
            return np.empty((0, 4), np.float32)
        around = self._neighbours[cells]
        row_of = np.zeros(len(self._neighbours) + 1, np.int32)
        row_of[around] = 1
        near = np.flatnonzero(row_of[:-1])  # where the first convolution is needed
        row_of[near], row_of[-1] = np.arange(1, len(near) + 1), 0
        rows, sources = row_of[around], self._neighbours[near]

        near_ends, cell_ends = near.searchsorted(self._starts).tolist(), cells.searchsorted(self._starts).tolist()
        patches = []
        for index, level in enumerate(pyramid):
            wanted = sources[near_ends[index] : near_ends[index + 1]]
            features = level.reshape(-1, level.shape[3]).take(wanted - self._starts[index], axis=0, mode="clip")
            features[wanted < 0] = 0
            patches.append(features.reshape(len(wanted), 9 * level.shape[3]))
        by_level = [rows[cell_ends[index] : cell_ends[index + 1]] for index in range(len(pyramid))]
        return np.asarray(second([*patches, *by_level, cells.astype(np.int32)])[0][0])
