"""Mixed precision: floats, with INT8 in the large convolutions that need none of the user's pictures for it.

They read features whose range depends little on the scene. The first stage's outputs stay in floats, because a dark
frame would use only a few of their integer steps.
"""

import json
from collections.abc import Callable

import cv2
import numpy as np
from onnx import NodeProto

from yolov14_core.picture import Image
from yolov14_core.runtime.calibrate import measure_ranges
from yolov14_core.runtime.candidates import Cells
from yolov14_core.runtime.quantise import Ranges
from yolov14_core.runtime.selfcheck import SelfCheckError, probe_canvas
from yolov14_core.runtime.store import StoredModel
from yolov14_core.runtime.variant import Variant

_INTEGER_PARTS = (
    *(".down1.", ".down3.", ".stage3.", ".down4.", ".down5."),
    *(".out3.enter.conv.weight.fine", ".merge4.enter.conv.weight.fine"),  # they read what down4 and down5 read
)
_BESIDE_FP32 = (".stage2.steps.", ".merge4.", ".out3.", ".shrink4.", ".shrink5.", ".out5.")
"""Smaller convolutions, which gain from INT8 only where the floats are FP32."""
_HEADROOM = 1.3
_LEAST_RANGE = 0.5
"""As a share of the tensor's median, for the channels that the photograph hardly stirs."""
_STRONGEST = 100
_TOLERANCE = 0.12
"""Of logits, on average. It moves a score by at most 0.03."""


def in_integers(convolutions: list[NodeProto], beside_bf16: bool) -> list[NodeProto]:
    parts = _INTEGER_PARTS if beside_bf16 else _INTEGER_PARTS + _BESIDE_FP32
    return [conv for conv in convolutions if any(part in conv.input[1] for part in parts)]


def generic_ranges(model: StoredModel) -> Ranges:
    """Measured once for each model, on the self-check's photograph at many angles, sizes, hues and contrasts."""

    def measure() -> bytes:
        course = model.card.course
        looks = [(45 * index, (1, 0.5, 1.5, 0.3)[index % 4], 1 + index // 4 / 2) for index in range(8)]
        canvases = ((course, np.roll(_varied(course, *look), index // 2, axis=2)) for index, look in enumerate(looks))
        return json.dumps(measure_ranges(model, canvases)).encode()

    measured = json.loads(model.cache.fetch("ranges.json", measure))
    return {
        name: [low, np.maximum(high, _LEAST_RANGE * np.median(high)) * _HEADROOM, mean]
        for name, (low, high, mean) in measured.items()
    }


def check_ranges(variant: Variant, ours: Callable[[Image], Cells], reference: Callable[[Image], Cells]) -> None:
    """Raise if the ranges do not suit these weights, as those of a model for faint thermal pictures might not."""
    for light, contrast in (("faint", 0.1), ("usual", 0.9), ("harsh", 2.0)):
        canvas = _varied(variant, 10, 0.8, contrast)[:, ::-1].copy()
        logits, wanted = ours(canvas).logits.ravel(), reference(canvas).logits.ravel()
        strongest = np.argpartition(-np.maximum(logits, wanted), _STRONGEST)[:_STRONGEST]
        if not (error := np.abs(logits - wanted)[strongest].mean()) <= _TOLERANCE:
            raise SelfCheckError(f"in {light} light, its logits are off by {error:.2f}")


def _varied(variant: Variant, degrees: float, zoom: float, contrast: float) -> Image:
    turn = cv2.getRotationMatrix2D((variant.width / 2, variant.height / 2), degrees, zoom)
    turned = cv2.warpAffine(probe_canvas(variant), turn, (variant.width, variant.height), borderMode=cv2.BORDER_WRAP)
    return np.asarray(((turned - 114.0) * contrast + 114).clip(0, 255), np.uint8)
