"""The active node's cameras, named or found, and the scheduler that serves them."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace

import cv2
from rclpy.node import Node

from yolov14_core.detector import Detector
from yolov14_core.errors import ModelError, SettingError
from yolov14_core.live.config import CameraConfig, Config
from yolov14_core.live.health import WINDOW
from yolov14_core.live.scheduler import Scheduler
from yolov14_core.runtime.machine import usable_cores
from yolov14_core.settings import ModelSettings
from yolov14_core.sources.topics import choose_cameras
from yolov14_ros.diagnostics import Diagnostics, Level
from yolov14_ros.feed import Feed
from yolov14_ros.monitor import Monitor
from yolov14_ros.subscriptions import describe_image_topics, published_topics

log = logging.getLogger(__name__)

_SEARCH_PERIOD = 0.5
"""Seconds between looks at the whole graph, once the first seconds are over."""


def load_detector(settings: ModelSettings, cameras: int) -> Detector:
    return Detector(**replace(settings, streams=_streams(settings, cameras)).values())


def check_topics(node: Node, config: Config) -> None:
    for name, camera in config.cameras.items():
        for topic in filter(None, (camera.image, camera.camera_info)):
            try:
                node.resolve_topic_name(topic)
            except RuntimeError:
                raise SettingError(
                    f"Camera '{name}': {topic!r} is no valid topic name. Use letters, digits and underscores, "
                    "with single slashes between the parts and none at the end."
                ) from None


def _streams(settings: ModelSettings, cameras: int) -> int:
    """Several cameras get the most frames out of the cores as parallel requests."""
    return settings.streams or max(1, min(cameras, usable_cores()))


class Rig:
    def __init__(self, node: Node, config: Config, detector: Detector, abort: Callable[[Exception], None]) -> None:
        self.detector = detector
        self._node, self._config, self._abort = node, config, abort
        self._scheduler, self._monitor = Scheduler(detector), Monitor(node)
        self._feeds: dict[str, Feed] = {}
        self._depth_topics: set[str] = set()
        self._began = self._searched = time.monotonic()
        try:
            self._share_cores()
            for name, camera in config.cameras.items():
                self._add(name, camera)
            self.watch()
        except Exception:
            self.close()
            raise

    def watch(self) -> None:
        """Follow the graph: rclpy has no event for a publisher that comes or goes."""
        now = time.monotonic()
        if not self._config.cameras and (now - self._began < WINDOW or now - self._searched > _SEARCH_PERIOD):
            self._searched = now
            self._search()
        for feed in self._feeds.values():
            feed.refresh()

    def report(self, diagnostics: Diagnostics) -> None:
        level, message = Level.OK, "Detecting"
        if not self._feeds:
            level, message = Level.WARN, "Looking for cameras"
        if not self._feeds and time.monotonic() - self._began >= WINDOW:
            space = self._node.get_namespace()
            level, message = (
                Level.ERROR,
                f"No camera found{'' if space == '/' else f' under {space}'}. {describe_image_topics(self._node)} "
                "Depth, thermal and annotated topics are never taken unless named with image:=TOPIC.",
            )
            self._monitor.warn("no cameras", message)
        values = {
            "weights": self.detector.settings.weights,
            "backend": self.detector.backend,
            "streams": self.detector.streams,
            "cameras": len(self._feeds),
        }
        cameras = [self._monitor.status(feed, self.detector.building) for feed in self._feeds.values()]
        diagnostics.publish(level, message, values, cameras)

    def close(self) -> None:
        self._scheduler.close()
        while self._feeds:
            self._feeds.popitem()[1].close()

    def _add(self, name: str, camera: CameraConfig) -> None:
        found = not self._config.cameras
        feed = self._feeds[name] = Feed(self._node, name, camera, self._scheduler, self._model_failed, found)
        output = self._node.resolve_topic_name(f"~/{name}/detections")
        log.info("%s '%s': %s -> %s", "Found camera" if found else "Camera", name, feed.images.topic, output)

    def _search(self) -> None:
        """A node in a namespace takes only the cameras in it, so that it never serves another robot's."""
        space = self._node.get_namespace().rstrip("/")
        self._depth_topics |= {feed.images.topic for feed in self._feeds.values() if feed.is_depth}
        published = published_topics(self._node)
        usable = {
            topic.removeprefix(space): kind
            for topic, kind in published.items()
            if topic.startswith(f"{space}/") and topic not in self._depth_topics
        }
        chosen = {name: space + topic for name, topic in choose_cameras(usable).items()}
        for name, feed in list(self._feeds.items()):
            topic = feed.images.topic
            # A camera that has gone keeps its place, so that its silence is reported.
            if chosen.get(name) != topic and (name in chosen or topic in published):
                log.info(
                    "Leaving %s: %s.", topic, "it holds depth" if feed.is_depth else "its camera has a better topic"
                )
                self._feeds.pop(name).close()
        chosen_anew = sorted(chosen.keys() - self._feeds.keys())
        for name in chosen_anew:
            self._add(name, CameraConfig(chosen[name], None, self._config.default_camera))
        if chosen_anew and _streams(self._config.model, len(self._feeds)) > self.detector.streams:
            self._add_streams()

    def _add_streams(self) -> None:
        try:
            self.detector = load_detector(replace(self.detector.settings, streams=None), len(self._feeds))
        except ModelError as error:
            log.warning("The cameras go on sharing %d streams. %s", self.detector.streams, error)
        self._scheduler.use(self.detector)
        self._share_cores()

    def _share_cores(self) -> None:
        """OpenCV's threads would spin on the other streams' cores. It cannot change their number while it works."""
        if self.detector.streams > 1 and not any(feed.images.subscribed for feed in self._feeds.values()):
            cv2.setNumThreads(max(usable_cores() // self.detector.streams, 1))

    def _model_failed(self, error: ModelError) -> None:
        """A model that has served no frame is bad. One that has, failed on this frame only."""
        if not any(feed.view for feed in list(self._feeds.values())):
            self._abort(error)
