"""What a GPU sends back: its strongest cells, with the rest left on the device until they are needed."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yolov14_core.errors import ModelError
from yolov14_core.runtime.candidates import Candidates, logit_of

LENGTH = 1024
BOX, LOGIT, CLASS = slice(0, 4), 4, 5
"""A row's columns: a cell's box, and the logit and number of its best class in one set of classes."""
Rows = NDArray[np.float32]


class Shortlist(NamedTuple):
    strongest: Rows
    """At most `LENGTH` rows, by falling logit."""
    all_cells: Callable[[], Rows]
    """Fetches all rows: for each set of classes in turn, one for each cell."""

    def pick(self, confidence: float, wanted: NDArray[np.bool_] | None) -> Candidates:
        """The cells whose best class reaches `confidence` and is among the `wanted`, however many they are."""
        rows, threshold = self.strongest, logit_of(confidence)
        if not np.isfinite(rows).all():
            raise ModelError("The network gave NaN or infinity, as it does when FP16 overflows. Set precision to fp32.")
        if rows[-1, LOGIT] >= threshold:
            rows = self.all_cells()
        rows = rows[rows[:, LOGIT] >= threshold]
        if wanted is not None:
            rows = rows[wanted[rows[:, CLASS].astype(np.int64)]]
        return Candidates(rows[:, BOX], 1 / (1 + np.exp(-rows[:, LOGIT])), rows[:, CLASS].astype(np.int64))
