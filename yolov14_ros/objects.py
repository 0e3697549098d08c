"""A camera's positions. They wait a moment for depth, attitude and TF, which its 2D detections never do."""

import json
import logging
import threading
import time
from collections import deque
from typing import NamedTuple

from rclpy.node import Node
from std_msgs.msg import Header, String
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from yolov14_core.camera import CameraSettings
from yolov14_core.detection_messages import DetectionMessages
from yolov14_core.detections import Detections
from yolov14_core.frame import Frame
from yolov14_core.locating.locate import locate, missing_setting
from yolov14_core.locating.telemetry import PATIENCE, Telemetry
from yolov14_core.outputs.geojson import features
from yolov14_ros.markers import markers
from yolov14_ros.subscriptions import message_class

log = logging.getLogger(__name__)

_MESSAGES = DetectionMessages(message_class)


class _Waiting(NamedTuple):
    frame: Frame
    found: Detections
    header: Header
    until: float


class Objects:
    """Any thread may use it."""

    def __init__(self, node: Node, name: str, settings: CameraSettings, telemetry: Telemetry) -> None:
        self.trouble: str | None = None
        self._node, self._telemetry = node, telemetry
        self._objects = node.create_publisher(Detection3DArray, f"~/{name}/objects", 10)
        self._markers = node.create_publisher(MarkerArray, f"~/{name}/markers", 1)
        self._geojson = node.create_publisher(String, f"~/{name}/geojson", 10) if settings.gps else None
        self._lock, self._closed = threading.Lock(), False
        self._waiting: deque[_Waiting] = deque()

    def add(self, frame: Frame, found: Detections, header: Header) -> None:
        self._waiting.append(_Waiting(frame, found, header, time.monotonic() + PATIENCE))
        self.flush()

    def flush(self) -> None:
        """Publish, in order, the frames that have all they need or have waited long enough."""
        with self._lock:
            while self._waiting and not self._closed:
                frame, found, header, until = self._waiting[0]
                if time.monotonic() < until and self._telemetry.awaits(frame.stamp or 0.0, header.frame_id):
                    return
                self._waiting.popleft()
                try:
                    self._publish(frame, found, header)
                except Exception as error:  # On the executor's thread, it would end the node.
                    trouble = f"No positions: {error}"
                    if trouble != self.trouble:
                        log.exception("Cannot publish on %s.", self._objects.topic_name)
                    self.trouble = trouble

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for publisher in filter(None, (self._objects, self._markers, self._geojson)):
                self._node.destroy_publisher(publisher)

    def _publish(self, frame: Frame, found: Detections, header: Header) -> None:
        assert frame.camera and found.size
        situation = self._telemetry.situation(frame.stamp or 0.0, header.frame_id, found.size)
        found = locate(found, frame.camera, situation)
        if found.positions is not None:
            objects = _MESSAGES.objects(found, header.stamp)
            self._objects.publish(objects)
            if self._markers.get_subscription_count():
                self._markers.publish(markers(objects))
        if self._geojson and found.coordinates is not None and self._geojson.get_subscription_count():
            collection = {"type": "FeatureCollection", "features": features(frame, found)}
            self._geojson.publish(String(data=json.dumps(collection)))
        cause = missing_setting(found, frame.camera.settings, situation)
        self.trouble = cause and f"No positions: {cause}."
