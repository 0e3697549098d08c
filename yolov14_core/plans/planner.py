"""Chooses each camera's plan."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from yolov14_core.camera import Camera
from yolov14_core.detections import Detections
from yolov14_core.picture import Picture
from yolov14_core.plans.plan import Plan, Rendering


class PlainPlan:
    view, reason, wraps = "pinhole", "nothing is known about the lens", False

    def render(self, picture: Picture, gravity: tuple[float, float, float] | None) -> Rendering:
        width, height = picture.size
        scale = 640 / max(width, height)
        w, h = max(1, round(width * scale)), max(1, round(height * scale))
        left, top = -w % 32 // 2, -h % 32 // 2
        canvas = cv2.copyMakeBorder(
            picture.bgr((w, h)), top, -h % 32 - top, left, -w % 32 - left, cv2.BORDER_CONSTANT, value=(114,) * 3
        )

        def back(found: Sequence[Detections], iou: float) -> Detections:
            boxes = (found[0].boxes - [left, top] * 2) * ([width / w, height / h] * 2)
            return replace(found[0], boxes=boxes.clip(0, [width, height] * 2).astype(np.float32))

        return Rendering([np.asarray(canvas)], back)


class Planner:
    def plan(self, camera: Camera, picture: Picture) -> Plan:
        return PlainPlan()
