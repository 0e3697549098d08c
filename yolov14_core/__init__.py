"""YOLOv14 object detection for fisheye, panoramic and drone cameras."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from yolov14_core.errors import Yolov14Error

if TYPE_CHECKING:
    from yolov14_core.camera import Camera
    from yolov14_core.detections import Detections
    from yolov14_core.detector import Detector

__all__ = ["Camera", "Detections", "Detector", "Yolov14Error"]

# ONNX Runtime reads this as it is imported. Otherwise it stores a device identifier and reports to Microsoft, and its
# `disable_telemetry_events` comes too late to stop that.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> Any:
    """Import on first use: launch files read the settings under a Python that may lack the detector's libraries."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{name.lower()}"), name)
