"""Subscriptions that take their type and QoS from the publishers, and words for what the graph holds."""

import importlib
import logging
from collections.abc import Callable, Collection
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from yolov14_core.sources.topics import IMAGE_TYPES

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks  # type: ignore[no-redef]

log = logging.getLogger(__name__)


def message_class(name: str) -> Any:
    """The class for a name such as 'sensor_msgs/msg/Image'."""
    module, _, message = name.replace("/", ".").rpartition(".")
    return getattr(importlib.import_module(module), message)


class MatchedSubscription:
    """Asks for the most that all of a topic's publishers offer: reliable and latched only if each of them is."""

    def __init__(
        self, node: Node, topic: str, types: Collection[str], callback: Callable[[Any], None], depth: int = 1
    ) -> None:
        self.topic = topic
        self._node, self._types, self._callback, self._depth = node, types, callback, depth
        self._subscription: Subscription | None = None
        self._matched: tuple[str, bool, bool] | None = None

    @property
    def subscribed(self) -> bool:
        return self._matched is not None

    @property
    def best_effort(self) -> bool:
        return self._matched is not None and not self._matched[1]

    def refresh(self) -> None:
        """Follow the publishers. When they are all gone the subscription stays, ready for a driver that restarts."""
        publishers = [
            one for one in self._node.get_publishers_info_by_topic(self.topic) if one.topic_type in self._types
        ]
        if not publishers:
            return
        wanted = (
            min(one.topic_type for one in publishers),
            all(one.qos_profile.reliability == ReliabilityPolicy.RELIABLE for one in publishers),
            all(one.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for one in publishers),
        )
        if wanted == self._matched:
            return
        self.close()
        kind, reliable, latched = self._matched = wanted
        qos = QoSProfile(
            depth=self._depth,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        # By default rclpy would warn that a new publisher is incompatible, a moment before we match it.
        quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
        self._subscription = self._node.create_subscription(
            message_class(kind), self.topic, self._callback, qos, event_callbacks=quiet
        )
        log.info("Subscribed to %s (%s, %s).", self.topic, kind, _describe(qos))

    def describe(self) -> str:
        """The topic's publishers, and the topics that might have been meant."""
        others = sorted(published_topics(self._node, self._types).keys() - {self.topic})
        return self.describe_publishers() + (f" Topics that would do: {', '.join(others)}." if others else "")

    def describe_publishers(self) -> str:
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        if not publishers:
            return "Nothing publishes it."
        described = ", ".join(
            f"{one.node_namespace.rstrip('/')}/{one.node_name} ({one.topic_type}, {_describe(one.qos_profile)})"
            for one in publishers
        )
        usable = any(one.topic_type in self._types for one in publishers)
        return f"Its publishers: {described}." + ("" if usable else f" Its type must be {' or '.join(self._types)}.")

    def close(self) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self._matched = None


def published_topics(node: Node, kinds: Collection[str] = IMAGE_TYPES) -> dict[str, str]:
    """The type of each such topic that someone else publishes. The graph also lists those that only have readers."""
    own = f"{node.get_fully_qualified_name()}/"
    return {
        topic: publisher.topic_type
        for topic, types in node.get_topic_names_and_types()
        if not topic.startswith(own) and any(kind in kinds for kind in types)
        for publisher in node.get_publishers_info_by_topic(topic)
        if publisher.topic_type in kinds
    }


def describe_image_topics(node: Node) -> str:
    if topics := sorted(published_topics(node)):
        return f"Image topics that exist: {', '.join(topics)}."
    return "No image topic exists: is the camera's driver running, with the same ROS_DOMAIN_ID?"


def _describe(qos: QoSProfile) -> str:
    return f"{qos.reliability.name}, {qos.durability.name}".lower().replace("_", " ")
