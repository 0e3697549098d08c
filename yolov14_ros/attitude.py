"""Feeds a camera's `Attitude` from a topic, or from TF."""

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.subscription import Subscription

from yolov14_core.camera import CameraSettings
from yolov14_core.camera.attitude import ATTITUDE_TYPES, TRANSFORMS_TYPE, Attitude
from yolov14_ros.subscriptions import MatchedSubscription, message_class

_DEPTH = 100


class LiveAttitude:
    """`attitude` names a topic once one of that name is published, and a TF frame until then."""

    def __init__(self, node: Node, name: str, settings: CameraSettings) -> None:
        source = settings.attitude or ""
        self.buffer = Attitude(settings, name)
        self._node = node
        self._topic: MatchedSubscription | None = None
        self._transforms: MatchedSubscription | None = None
        self._static: Subscription | None = None
        try:
            topic = node.resolve_topic_name(source)
        except RuntimeError:
            pass  # A frame's name need not be valid for a topic.
        else:
            self._topic = MatchedSubscription(node, topic, ATTITUDE_TYPES, self.buffer.add, _DEPTH)
            self._topic.refresh()
        # A frame's name never starts with a slash.
        if not source.startswith(("/", "~")) and not (self._topic and self._topic.subscribed):
            dynamic = node.resolve_topic_name("/tf")
            self._transforms = MatchedSubscription(node, dynamic, [TRANSFORMS_TYPE], self._add_dynamic, _DEPTH)
            self._static = node.create_subscription(
                message_class(TRANSFORMS_TYPE),
                "/tf_static",
                self._add_static,
                QoSProfile(depth=_DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL),
            )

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

    def _add_dynamic(self, message: object) -> None:
        self.buffer.add_transforms(message)

    def _add_static(self, message: object) -> None:
        self.buffer.add_transforms(message, static=True)

    def _leave_tf(self) -> None:
        if self._transforms and self._static:
            self._transforms.close()
            self._node.destroy_subscription(self._static)
            self._transforms = self._static = None
