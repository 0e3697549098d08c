"""Compares a newly compiled graph with the FP32 reference on a real photograph, before it is trusted."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from yolov14_core.errors import ModelError
from yolov14_core.picture import Image
from yolov14_core.runtime.candidates import Cells
from yolov14_core.runtime.shortlist import BOX, CLASS, LOGIT, Shortlist
from yolov14_core.runtime.variant import Variant

# Astronaut Eileen Collins, by NASA; public domain.
_PROBE = Path(__file__).with_name("probe.jpg")
_STRONGEST = 20
_LOGIT_TOLERANCE = 0.5
_BOX_TOLERANCE = 0.05
"""As a share of the box's size."""


def probe_canvas(variant: Variant) -> Image:
    """The photograph, repeated to fill a canvas."""
    photo = np.asarray(cv2.imdecode(np.fromfile(_PROBE, np.uint8), cv2.IMREAD_COLOR), np.uint8)
    missing = [
        (0, max(0, side - have)) for side, have in zip((variant.height, variant.width, 3), photo.shape, strict=True)
    ]
    return np.ascontiguousarray(np.pad(photo, missing, "wrap")[: variant.height, : variant.width])


class SelfCheckError(ModelError):
    """The graph ran, and its output is wrong."""

    def __init__(self, why: str) -> None:
        super().__init__(f"it failed the self-check: {why}")


def check(output: Cells | Shortlist, reference: Cells, sets: int = 1) -> None:
    """Raise unless the two agree in the cells where either is surest, so that nothing is missed or made up.

    Going by rank rather than by a threshold also checks a model whose classes are not in the photograph.
    A shortlist must have a row for each cell and each of the model's `sets` of classes.
    """
    if isinstance(output, Shortlist):
        output = _as_cells(output, reference.logits, sets)
    if not np.isfinite(output.logits).all():
        raise SelfCheckError("its output holds NaN or infinity")
    for judge in (reference, output):
        cells = np.sort(np.argsort(-judge.logits.max(1))[:_STRONGEST])
        classes = judge.logits[cells].argmax(1)
        boxes, wanted = output.boxes_at(cells), reference.boxes_at(cells)
        if not np.isfinite(boxes).all():
            raise SelfCheckError("its output holds NaN or infinity")
        logit_error = np.median(np.abs(output.logits[cells, classes] - reference.logits[cells, classes]))
        box_error = np.median(np.abs(boxes - wanted).max(1) / (wanted[:, 2:] - wanted[:, :2]).max(1).clip(min=1))
        if logit_error > _LOGIT_TOLERANCE or box_error > _BOX_TOLERANCE:
            raise SelfCheckError(
                f"against ONNX Runtime in FP32, logits are off by {logit_error:.2f} and boxes by {box_error:.0%}"
            )


def _as_cells(output: Shortlist, reference: NDArray[np.float32], sets: int) -> Cells:
    """Check that the shortlist is the top of its cells. Their other classes get the reference's logits, if lower."""
    strongest, rows = output.strongest.copy(), output.all_cells()
    if not np.isfinite(rows).all():
        raise SelfCheckError("its output holds NaN or infinity")
    classes, best = rows[:, CLASS].astype(np.intp), rows[:, LOGIT]
    if len(rows) != sets * len(reference) or not ((classes >= 0) & (classes < reference.shape[1])).all():
        raise SelfCheckError("its cells or classes are not those of the model")
    is_top = np.array_equal(strongest[:, LOGIT], np.sort(best)[::-1][: len(strongest)])
    listed = {row.tobytes() for row in strongest}
    if not (is_top and listed <= {row.tobytes() for row in rows[best >= strongest[-1, LOGIT]]}):
        raise SelfCheckError("the cells that it sends back are not its strongest")
    highest = best.reshape(sets, -1).max(0)
    logits = np.minimum(reference, np.nextafter(highest, -np.inf)[:, None])
    logits[np.arange(len(rows)) % len(reference), classes] = best
    return Cells(logits, rows[:, BOX].__getitem__)
