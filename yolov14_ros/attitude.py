"""Feeds a camera's `Attitude` from a topic, or from TF."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from yolov14_core.camera.attitude import ATTITUDE_TYPES, TRANSFORMS_TYPE, Attitude
from yolov14_ros.subscriptions import MatchedSubscription, message_class

KEPT_MESSAGES = 100


class Transforms:
    """/tf and /tf_static. `add` gets each message, and whether it is static."""

    def __init__(self, node: Node, add: Callable[[Any, bool], None]) -> None:
        self._node = node
        self._moving = MatchedSubscription(
            node, node.resolve_topic_name("/tf"), [TRANSFORMS_TYPE], lambda message: add(message, False), KEPT_MESSAGES
        )
        latched = QoSProfile(depth=KEPT_MESSAGES, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._static = node.create_subscription(
            message_class(TRANSFORMS_TYPE), "/tf_static", lambda message: add(message, True), latched
        )

    def refresh(self) -> None:
        self._moving.refresh()

    def close(self) -> None:
        self._moving.close()
        self._node.destroy_subscription(self._static)


class LiveAttitude:
    """`source` names a topic once one of that name is published, and a TF frame until then."""

    def __init__(self, node: Node, buffer: Attitude, source: str, on_news: Callable[[], None]) -> None:
        self.buffer, self._on_news = buffer, on_news
        self._topic: MatchedSubscription | None = None
        self._transforms: Transforms | None = None
        try:
            topic = node.resolve_topic_name(source)
        except RuntimeError:
            pass  # A frame's name need not be valid for a topic.
        else:
            self._topic = MatchedSubscription(node, topic, ATTITUDE_TYPES, self._add, KEPT_MESSAGES)
            self._topic.refresh()
        # A frame's name never starts with a slash.
        if not source.startswith(("/", "~")) and not (self._topic and self._topic.subscribed):
            self._transforms = Transforms(node, self._add_transforms)

    def refresh(self) -> None:
        if self._topic:
            self._topic.refresh()
            if self._topic.subscribed:
                self._leave_tf()
        if self._transforms:
            self._transforms.refresh()

    def describe(self) -> str:
        """Why the source may be missing, if it was meant as a topic."""
        if not self._topic or self._topic.subscribed:
            return ""
        return f"Taken as a topic, it is {self._topic.topic}. {self._topic.describe()}"

    def close(self) -> None:
        self._leave_tf()
        if self._topic:
            self._topic.close()

    def _add(self, message: Any) -> None:
        self.buffer.add(message)
        self._on_news()

    def _add_transforms(self, message: Any, static: bool) -> None:
        self.buffer.add_transforms(message, static)
        self._on_news()

    def _leave_tf(self) -> None:
        if self._transforms:
            self._transforms.close()
            self._transforms = None
