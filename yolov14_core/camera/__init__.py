"""Lenses, calibration files, gravity, and the view that follows from them."""

from yolov14_core.camera.camera import Camera
from yolov14_core.camera.settings import CameraSettings

__all__ = ["Camera", "CameraSettings"]
