"""One camera: its subscriptions, its publishers, and the messages between them and the scheduler."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from rclpy.exceptions import InvalidHandle
from rclpy.node import Node
from vision_msgs.msg import Detection2DArray

from yolov14_core.detection_messages import DetectionMessages
from yolov14_core.detections import Detections
from yolov14_core.errors import ModelError, Yolov14Error
from yolov14_core.frame import Frame
from yolov14_core.live.cap import LiveCap
from yolov14_core.live.config import CameraConfig
from yolov14_core.live.health import WINDOW, Health
from yolov14_core.live.scheduler import Scheduler
from yolov14_core.sources.levels import WhiteLevel
from yolov14_core.sources.messages import picture_from_message, stamp_seconds
from yolov14_core.sources.topics import CAMERA_INFO, IMAGE_TYPES, info_topic
from yolov14_core.tracking import Tracker
from yolov14_ros.annotated import Annotated
from yolov14_ros.subscriptions import MatchedSubscription, message_class
from yolov14_ros.telemetry import LiveTelemetry

log = logging.getLogger(__name__)

_MESSAGES = DetectionMessages(message_class)
_INFO_PATIENCE = 0.2
"""Seconds that the first frame waits for a CameraInfo whose publisher exists, since drivers send it after the image."""
_DEPTH_ENCODINGS = ("16UC1", "32FC1")


@dataclass(frozen=True)
class Arrival:
    image: Any
    at: float


class Feed:
    """`frame`, `deliver` and `fail` run on the scheduler's threads; all else on the executor's."""

    def __init__(
        self,
        node: Node,
        name: str,
        config: CameraConfig,
        scheduler: Scheduler,
        on_model_error: Callable[[ModelError], None],
        skip_depth: bool = False,
    ) -> None:
        self.name, self.health = name, Health()
        self.view: str | None = None
        self.cap = LiveCap(config.camera.settings.max_rate)
        self.is_depth = False
        self.frame_bytes = 0
        """The size of a frame on the wire, as far as it is known."""
        self._node, self._scheduler = node, scheduler
        self._on_model_error, self._skip_depth = on_model_error, skip_depth
        self._configured = self._camera = config.camera
        self._level = WhiteLevel()
        self._told_reasons: set[str] = set()
        self.owes_info = bool(config.camera_info)
        """Whether a CameraInfo topic was named, and nothing has come from it."""
        self._held: Arrival | None = None
        self._awaits_info = True
        self._complained_at = -WINDOW
        topic = node.resolve_topic_name(config.image)
        info = node.resolve_topic_name(config.camera_info or info_topic(topic))
        self.images = MatchedSubscription(node, topic, IMAGE_TYPES, self._on_image)
        self.infos = MatchedSubscription(node, info, [CAMERA_INFO], self._on_info)
        settings = config.camera.settings
        self._tracker = Tracker(settings)
        self._telemetry = LiveTelemetry(node, name, settings, self._flush_objects)
        self.attitude, self._objects = self._telemetry.attitude, None
        if settings.locates:
            from yolov14_ros.objects import Objects  # Only this needs visualization_msgs.

            self._objects = Objects(node, name, settings, self._telemetry.buffer)
        self._detections = node.create_publisher(Detection2DArray, f"~/{name}/detections", 10)
        self._items: list[Any] = []
        self._annotated = Annotated(node, f"~/{name}/annotated")
        self.slot = scheduler.add(self)

    def refresh(self) -> None:
        for source in (self._telemetry, self.infos, self.images):
            source.refresh()
        self._flush_objects()
        if self._held and time.monotonic() - self._held.at > _INFO_PATIENCE:
            self._stop_awaiting_info()

    def close(self) -> None:
        self._scheduler.remove(self.slot)
        for source in (self._telemetry, self._objects, self.infos, self.images):
            if source:
                source.close()
        self._node.destroy_publisher(self._detections)
        self._annotated.close()

    def frame(self, arrival: Arrival) -> Frame:
        header = arrival.image.header
        picture, stamp = picture_from_message(arrival.image, self._level), stamp_seconds(header)
        gravity = self.attitude.buffer.gravity(stamp, header.frame_id) if self.attitude else None
        return Frame(self.images.topic, picture, stamp, self._camera, gravity)

    def deliver(self, arrival: Arrival, frame: Frame, found: Detections) -> None:
        if found.weak is not None:
            orientation = self._telemetry.buffer.orientation(frame.stamp or 0.0, arrival.image.header.frame_id)
            found = self._tracker.follow(found, frame.stamp, orientation)
        # The feed may have been closed while this frame was in the network.
        with suppress(InvalidHandle):
            self._detections.publish(_MESSAGES.array(found, arrival.image.header, self._items))
            now = self._node.get_clock().now().nanoseconds / 1e9
            self.health.published(now - stamp_seconds(arrival.image.header), time.monotonic() - arrival.at)
            if (reason := self.slot.reason) not in self._told_reasons or found.view != self.view:
                self.view = found.view
                self._told_reasons.add(reason)
                log.info("%s: view %s: %s.", self.name, found.view, reason)
            if self._objects:
                self._objects.add(frame, found, arrival.image.header)
            self._annotated.show(frame.picture, found, arrival.image.header)

    def fail(self, arrival: Arrival, error: Exception) -> None:
        count = self.health.broken(str(error) or type(error).__name__)
        if isinstance(error, ModelError):
            self._on_model_error(error)
        if time.monotonic() - self._complained_at >= WINDOW:
            self._complained_at = time.monotonic()
            trace = None if isinstance(error, Yolov14Error) else error
            log.warning(
                "%s: dropped a frame of %s (%d so far). %s", self.name, self.images.topic, count, error, exc_info=trace
            )

    def position_troubles(self) -> list[str]:
        return self._telemetry.troubles() + ([self._objects.trouble] if self._objects and self._objects.trouble else [])

    def _flush_objects(self) -> None:
        if self._objects:
            self._objects.flush()

    def _on_image(self, image: Any) -> None:
        if self._skip_depth and getattr(image, "encoding", None) in _DEPTH_ENCODINGS:
            self.is_depth = True
            return
        arrival, stamp = Arrival(image, time.monotonic()), stamp_seconds(image.header)
        self.health.received(stamp)
        self.frame_bytes = len(image.data)
        if not self.cap.admits(stamp, arrival.at):
            return
        if self._awaits_info and self.infos.subscribed and not self._held:
            self._held = arrival
        else:
            self._stop_awaiting_info()
            self._scheduler.offer(self.slot, arrival)

    def _on_info(self, info: Any) -> None:
        self.health.received_info()
        self.owes_info = False
        self.frame_bytes = self.frame_bytes or info.width * info.height * 3
        self._camera = self._configured.with_info(info, self.images.topic)
        self._stop_awaiting_info()

    def _stop_awaiting_info(self) -> None:
        held, self._held, self._awaits_info = self._held, None, False
        if held:
            self._scheduler.offer(self.slot, held)
