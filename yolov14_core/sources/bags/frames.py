"""A bag's images as frames, each with the calibration and the situation of its moment."""

import logging
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, pairwise
from typing import Any

from yolov14_core.camera import Camera
from yolov14_core.errors import FrameError, InputError
from yolov14_core.frame import Frame
from yolov14_core.locating.telemetry import PATIENCE, Telemetry
from yolov14_core.picture import Image, Picture, Size
from yolov14_core.situation import Situation
from yolov14_core.sources.bags.bag import Bag
from yolov14_core.sources.bags.cameras import (
    attitude_topics,
    calibration_topic,
    image_topics,
    transform_topics,
    typed_topic,
)
from yolov14_core.sources.levels import WhiteLevel
from yolov14_core.sources.messages import picture_from_message, stamp_seconds
from yolov14_core.sources.rate import RateLimit
from yolov14_core.sources.source import Clip, Source, thinned
from yolov14_core.sources.topics import name_cameras

logger = logging.getLogger(__name__)

# An image waits for what is recorded just after it: its own CameraInfo, and the next values to interpolate towards.
_WAIT_FOR_INFO = 0.01e9
_MOST_WAITING = 12
_FRAMES_TO_MEASURE_RATE = 30


@dataclass(frozen=True)
class BagFrame(Frame):
    header: Any = None
    """The image's own."""
    log_time: int = 0
    """When the image was recorded, in nanoseconds."""


@dataclass(frozen=True)
class BrokenPicture:
    """Keeps a broken frame's place in the stream."""

    cause: str

    @property
    def size(self) -> Size:
        raise FrameError(self.cause)

    def bgr(self, size: Size | None = None) -> Image:
        raise FrameError(self.cause)


class _Feed:
    """One image topic, and what is known about its camera so far."""

    def __init__(self, topic: str, camera: Camera) -> None:
        self.topic = topic
        self.limit = RateLimit(camera.settings.max_rate, camera.settings.fps)
        self.telemetry = Telemetry(camera.settings, topic)
        self._uncalibrated = self._camera = camera
        self._level = WhiteLevel()

    def calibrate(self, info: Any) -> None:
        self._camera = self._uncalibrated.with_info(info, self.topic)

    def frame(self, log_time: int, message: Any) -> BagFrame:
        picture: Picture
        stamp, frame = stamp_seconds(message.header), message.header.frame_id
        try:
            picture = picture_from_message(message, self._level)
            situation = self.telemetry.situation(stamp, frame, picture.size)
        except FrameError as error:
            picture, situation = BrokenPicture(str(error)), Situation()
        gravity = self.telemetry.attitude.gravity(stamp, frame) if self._camera.settings.attitude else None
        return BagFrame(
            self.topic, picture, stamp, self._camera, gravity, message.header, log_time, situation=situation
        )

    def listeners(self, bag: Bag) -> Iterator[tuple[str, Callable[[Any], None]]]:
        """Each topic that the settings name, and what takes its messages."""
        telemetry, transforms = self.telemetry, transform_topics(bag)
        for topic in attitude_topics(bag, self._camera.settings.attitude):
            from_tf = partial(telemetry.attitude.add_transforms, static=topic.endswith("tf_static"))
            yield topic, from_tf if topic in transforms else telemetry.attitude.add
        for one in telemetry.inputs:
            yield typed_topic(bag, one.setting, one.topic, one.types), one.add
        if telemetry.target_frame and not transforms:
            raise InputError(f"{bag.path} has no TF, so nothing can be placed in '{telemetry.target_frame}'.")
        for topic in transforms if telemetry.target_frame else ():
            yield topic, partial(telemetry.add_transforms, static=topic.endswith("tf_static"))


def bag_frames(bag: Bag, topics: Sequence[str], camera: Camera) -> Iterator[BagFrame]:
    """Yield the topics' images by log time, thinned to `max_rate`. A wrong topic in the settings is refused at once."""
    feeds = {topic: _Feed(topic, camera) for topic in topics}
    listeners = defaultdict(list)
    for feed in feeds.values():
        for topic, listener in feed.listeners(bag):
            listeners[topic].append(listener)
    if camera.settings.depth and len(feeds) > 1:
        raise InputError(f"A depth image is aligned with one camera. Choose with --topic among {', '.join(feeds)}.")
    return _read(bag, feeds, listeners)


def _read(bag: Bag, feeds: dict[str, _Feed], listeners: dict[str, list[Callable[[Any], None]]]) -> Iterator[BagFrame]:
    calibrated = defaultdict(list)
    for topic, feed in feeds.items():
        # The first CameraInfo also serves the images before it, however late the recorder caught it.
        if (source := calibration_topic(bag, topic)) and (info := bag.first(source)) is not None:
            calibrated[source].append(feed)
            feed.calibrate(info)
    patience = PATIENCE * 1e9 if listeners else _WAIT_FOR_INFO if calibrated else -1
    waiting: deque[tuple[int, _Feed, Any]] = deque()

    def release(now: float) -> Iterator[BagFrame]:
        while waiting and (now - waiting[0][0] > patience or len(waiting) > _MOST_WAITING):
            log_time, feed, image = waiting.popleft()
            yield feed.frame(log_time, image)

    for topic, time, message in bag.messages([*feeds, *calibrated, *listeners]):
        if topic in feeds and feeds[topic].limit.admits(stamp_seconds(message.header)):
            waiting.append((time, feeds[topic], message))
        yield from release(time)
        for feed in calibrated.get(topic, ()):
            feed.calibrate(message)
        for listener in listeners.get(topic, ()):
            listener(message)
    yield from release(float("inf"))


def bag_source(bag: Bag, wanted: Sequence[str], camera: Camera) -> Source:
    topics = image_topics(bag, wanted)
    frames = bag_frames(bag, topics, camera)
    clips, total = {}, 0
    for name, topic in name_cameras(topics).items():
        count, fps = thinned(bag.counts[topic], _rate(bag, topic) or camera.settings.fps, camera.settings)
        clips[topic], total = Clip(name, fps), total + count
        info = calibration_topic(bag, topic)
        logger.info("Reading %s (%d in the bag), with %s.", topic, bag.counts[topic], info or "no CameraInfo")
    return Source(frames, total, bag.inputs, clips, bag.problems)


def _rate(bag: Bag, topic: str) -> float | None:
    """Frames a second, from the usual gap between the first stamps."""
    first = islice(bag.messages([topic]), _FRAMES_TO_MEASURE_RATE)
    stamps = [stamp_seconds(message.header) for _, _, message in first]
    gaps = sorted(later - earlier for earlier, later in pairwise(stamps))
    usual = gaps[len(gaps) // 2] if gaps else 0.0
    return round(1 / usual, 2) if 1e-3 <= usual <= 100 else None
