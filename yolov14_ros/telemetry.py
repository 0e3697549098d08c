"""Feeds a camera's `Telemetry` from its topics, and from TF."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node

from yolov14_core.camera import CameraSettings
from yolov14_core.errors import SettingError
from yolov14_core.locating.telemetry import Telemetry
from yolov14_ros.attitude import KEPT_MESSAGES, LiveAttitude, Transforms
from yolov14_ros.subscriptions import MatchedSubscription

_KEPT_IMAGES = 5


class LiveTelemetry:
    def __init__(self, node: Node, name: str, settings: CameraSettings, on_news: Callable[[], None]) -> None:
        """`on_news` is called after each message that positions may be waiting for."""
        self.buffer, self._on_news = Telemetry(settings, name), on_news
        self._topics: dict[str, MatchedSubscription] = {}
        for one in self.buffer.inputs:
            try:
                topic = node.resolve_topic_name(one.topic)
            except RuntimeError:
                raise SettingError(f"Camera '{name}': {one.setting} {one.topic!r} is no valid topic name.") from None
            kept = _KEPT_IMAGES if one.setting == "depth" else KEPT_MESSAGES
            self._topics[one.setting] = MatchedSubscription(node, topic, one.types, partial(self._take, one.add), kept)
        source = settings.attitude
        self.attitude = LiveAttitude(node, self.buffer.attitude, source, on_news) if source else None
        add = partial(self._take, self.buffer.add_transforms)
        transforms = Transforms(node, add) if self.buffer.target_frame else None
        self._sources = [one for one in (self.attitude, transforms, *self._topics.values()) if one]

    def refresh(self) -> None:
        for source in self._sources:
            source.refresh()

    def close(self) -> None:
        for source in self._sources:
            source.close()

    def troubles(self) -> list[str]:
        """What the last frame's positions lacked, as sentences."""
        troubles = []
        for setting, problem in self.buffer.problems.items():
            topic = self._topics.get(setting)
            troubles.append(f"For positions, there is {problem}.")
            if topic and not topic.subscribed:
                troubles.append(topic.describe())
        return troubles

    def _take(self, add: Callable[..., None], *arguments: Any) -> None:
        add(*arguments)
        self._on_news()
