"""The demo's model. Nothing else in the product ever takes other weights than those it was given."""

import sys
from collections.abc import Mapping
from typing import Any

from yolov14_core.errors import ModelError
from yolov14_core.runtime.network import find_model
from yolov14_core.runtime.published import fetch_published
from yolov14_core.settings import ModelSettings

STAND_IN = "hf:facebook/detr-resnet-50"
_STAND_IN_CONFIDENCE = 0.7
"""DETR's scores run far higher than YOLO's."""


def with_reachable_weights(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Turn to the stand-in if no weights were named and the default ones cannot be downloaded."""
    if "weights" in settings:
        return dict(settings)
    try:
        fetch_published(ModelSettings().weights)
    except ModelError as error:
        notice = f"The demo goes on with {STAND_IN} (167 MB, Apache-2.0), which is much slower than YOLOv14."
        print(f"{error}\n{notice}", file=sys.stderr, flush=True)
        find_model(STAND_IN)
        return {"confidence": _STAND_IN_CONFIDENCE, **settings, "weights": STAND_IN}
    return dict(settings)
