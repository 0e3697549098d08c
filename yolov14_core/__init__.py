"""YOLOv14 object detection for fisheye, panoramic and drone cameras."""

from yolov14_core.camera import Camera
from yolov14_core.detections import Detections
from yolov14_core.detector import Detector
from yolov14_core.errors import Yolov14Error

__all__ = ["Camera", "Detections", "Detector", "Yolov14Error"]
