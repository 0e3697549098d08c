"""Compares a newly compiled graph with the FP32 reference on a real photograph, before it is trusted."""

from pathlib import Path

import cv2
import numpy as np

from yolov14_core.errors import ModelError
from yolov14_core.picture import Image
from yolov14_core.runtime.candidates import Cells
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


def check(output: Cells, reference: Cells) -> None:
    """Raise unless the cells where the reference is surest have its logits and boxes.

    Going by rank rather than by a threshold also checks a model whose classes are not in the photograph.
    """
    cells = np.sort(np.argsort(-reference.logits.max(1))[:_STRONGEST])
    classes = reference.logits[cells].argmax(1)
    boxes, wanted = output.boxes_at(cells), reference.boxes_at(cells)
    if not (np.isfinite(output.logits).all() and np.isfinite(boxes).all()):
        raise ModelError("it failed the self-check: its output holds NaN or infinity")
    logit_error = np.median(np.abs(output.logits[cells, classes] - reference.logits[cells, classes]))
    box_error = np.median(np.abs(boxes - wanted).max(1) / (wanted[:, 2:] - wanted[:, :2]).max(1).clip(min=1))
    if logit_error > _LOGIT_TOLERANCE or box_error > _BOX_TOLERANCE:
        raise ModelError(
            f"it failed the self-check: against ONNX Runtime in FP32, logits are off by {logit_error:.2f} "
            f"and boxes by {box_error:.0%}"
        )
