"""Follows a running detector from outside, through its diagnostics and its detections."""

import time
from collections.abc import Callable
from functools import partial

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node
from rclpy.subscription import Subscription
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from yolov14_core.errors import Yolov14Error
from yolov14_ros.diagnostics import DETECTOR, IN_PROGRESS

_PATIENCE = 30.0
"""Seconds without diagnostics after which the detector counts as gone."""
_SETTLING = 0.3
"""Seconds after which diagnostics reflect what was published before."""


class Follower:
    def __init__(self, node: Node, detector: str) -> None:
        """`detector` is that node's full name."""
        self.cameras: dict[str, Subscription] = {}
        """The subscription to the detections of each image topic that the detector takes."""
        self.answered = 0
        self._node, self._detector = node, detector.strip("/")
        self._answers: dict[str, Header] = {}
        self._heard = time.monotonic()
        self._idle_at = 0.0
        self._error: str | None = None
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)

    def wait_for_cameras(self) -> None:
        """Until the detector has chosen its cameras among the topics that are published now."""
        since = time.monotonic() + _SETTLING
        self.wait(lambda: self._idle_at > since and bool(self.cameras or self._error))
        if not self.cameras:
            raise Yolov14Error(str(self._error))
        self.wait(lambda: all(self._node.count_publishers(one.topic_name) for one in self.cameras.values()))

    def wait_for_answer(self, topic: str, header: Header) -> None:
        """Until a frame that was just published has its detections, or the detector has dropped it."""
        since = time.monotonic() + _SETTLING
        self._answers.pop(topic, None)
        self.wait(lambda: self._answers.get(topic) == header or self._idle_at > since)

    def wait_until_idle(self) -> None:
        since = time.monotonic() + _SETTLING
        self.wait(lambda: self._idle_at > since)

    def wait(self, done: Callable[[], bool]) -> None:
        while not done():
            self.spin(0.05)

    def spin(self, seconds: float) -> None:
        rclpy.spin_once(self._node, timeout_sec=seconds)
        if time.monotonic() - self._heard > _PATIENCE:
            raise Yolov14Error(f"No diagnostics from /{self._detector} for {_PATIENCE:.0f} s: is it running?")

    def _on_diagnostics(self, array: DiagnosticArray) -> None:
        prefix = f"{self._detector}: "
        statuses = {one.name.removeprefix(prefix): one for one in array.status if one.name.startswith(prefix)}
        if not (own := statuses.pop(DETECTOR, None)):
            return
        self._heard = time.monotonic()
        self._error = own.message if own.level == DiagnosticStatus.ERROR else None
        for name, camera in statuses.items():
            if (topic := camera.hardware_id) not in self.cameras:
                self.cameras[topic] = self._node.create_subscription(
                    Detection2DArray, f"/{self._detector}/{name}/detections", partial(self._on_detections, topic), 10
                )
        if all(pair.value == "0" for one in statuses.values() for pair in one.values if pair.key == IN_PROGRESS):
            self._idle_at = self._heard

    def _on_detections(self, topic: str, detections: Detection2DArray) -> None:
        self._answers[topic] = detections.header
        self.answered += 1
