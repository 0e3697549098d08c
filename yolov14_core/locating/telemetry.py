"""One camera's other topics, buffered so that each frame gets their values at its own stamp. For the node and bags."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from yolov14_core.camera import CameraSettings
from yolov14_core.camera.attitude import LEAST_UPRIGHT, Attitude
from yolov14_core.camera.distortion import Array
from yolov14_core.camera.history import History, Unknown
from yolov14_core.camera.transforms import TransformTree, seconds
from yolov14_core.errors import FrameError
from yolov14_core.locating.depth import check_depth
from yolov14_core.picture import Size
from yolov14_core.situation import Situation
from yolov14_core.sources.depth import depth_from_message
from yolov14_core.sources.topics import IMAGE_TYPES

logger = logging.getLogger(__name__)

HEIGHT_TYPES = (
    "sensor_msgs/msg/Range",
    "nav_msgs/msg/Odometry",
    "geometry_msgs/msg/PoseStamped",
    "geometry_msgs/msg/PoseWithCovarianceStamped",
)
FIX_TYPE = "sensor_msgs/msg/NavSatFix"
PATIENCE = 0.25
"""Seconds that a frame's positions wait for what comes after it."""
_SAME_MOMENT = 0.05
"""Seconds between a picture and its depth image, at most."""
_SAME_STAMP = 0.002
_KEPT_DEPTHS = 45
_FIX_STALE_AFTER = 1.2
"""Many receivers report once a second."""
_REPEAT = 30.0

T = TypeVar("T")


class Input(NamedTuple):
    setting: str
    topic: str
    types: tuple[str, ...]
    add: Callable[[Any], None]


class Telemetry:
    """Any thread may add to it or ask it."""

    def __init__(self, settings: CameraSettings, name: str = "camera") -> None:
        self.attitude = Attitude(settings, name)
        self.problems: dict[str, str] = {}
        """By setting: what the last frame lacked, as a clause."""
        self._settings, self._name, self._lock = settings, name, threading.Lock()
        self._heights, self._fixes, self._tree = History(), History(_FIX_STALE_AFTER), TransformTree()
        self._rangefinder: str | None = None
        self._depths: deque[tuple[float, Any]] = deque(maxlen=_KEPT_DEPTHS)
        self._told: dict[str, float] = {}
        self.target_frame = settings.target_frame if settings.locates else None
        self._needs_attitude = bool(settings.attitude and (settings.height or settings.height_from or settings.gps))
        every = (
            Input("height_from", settings.height_from or "", HEIGHT_TYPES, self._add_height),
            Input("depth", settings.depth or "", IMAGE_TYPES, self._add_depth),
            Input("gps", settings.gps or "", (FIX_TYPE,), self._add_fix),
        )
        self.inputs = [one for one in every if one.topic and settings.locates]
        """The topics to feed it from, besides the attitude and, for `target_frame`, TF."""
        if (settings.target_frame or settings.gps) and not settings.locates:
            logger.warning("%s: no positions without 'height', 'height_from' or 'depth'.", name)

    def add_transforms(self, message: Any, static: bool = False) -> None:
        with self._lock:
            self._tree.add(message, static)

    def awaits(self, stamp: float, frame: str) -> bool:
        """Whether the depth image, the attitude or the transform for this stamp may still come."""
        if self._needs_attitude and not self.attitude.reaches(stamp, frame):
            return True
        with self._lock:
            if self._settings.depth and not (self._depths and self._depths[-1][0] >= stamp - _SAME_STAMP):
                return True
            return bool(self.target_frame) and not self._tree.reaches(frame, str(self.target_frame), stamp)

    def orientation(self, stamp: float, frame: str) -> Array | None:
        known = self._settings.attitude or self._settings.heading is not None
        return self.attitude.orientation(stamp, frame) if known else None

    def situation(self, stamp: float, frame: str, size: Size) -> Situation:
        """For an image of this stamp, optical frame and size. What is missing is logged, and kept in `problems`."""
        settings, problems = self._settings, {}
        orientation = self.orientation(stamp, frame)
        if not settings.locates:
            return Situation(orientation)

        def ask(setting: str, value: Callable[[], T]) -> T | None:
            if source := getattr(settings, setting):
                try:
                    return value()
                except (Unknown, FrameError) as reason:
                    problems[setting] = f"nothing usable for {setting} {source}: {str(reason).rstrip('.')}"
            return None

        gravity = self.attitude.gravity(stamp, frame) if settings.attitude and orientation is None else None
        if self._needs_attitude and orientation is not None:
            ask("attitude", lambda: self.attitude.check_current(stamp, frame))
            orientation = None if problems else orientation
        with self._lock:
            height = ask("height_from", lambda: self._height(stamp))
            fix = ask("gps", lambda: self._fix(stamp, orientation))
            target = ask("target_frame", lambda: self._target(stamp, frame))
            message = ask("depth", lambda: self._nearest_depth(stamp))
        depth = None if message is None else ask("depth", lambda: self._decode(message, frame, size))
        self.problems = problems
        for setting, problem in problems.items():
            self._tell(setting, problem, _REPEAT)
        return Situation(orientation, height, depth, fix, gravity, target, frame)

    def _tell(self, key: str, clause: str, repeat: float = math.inf) -> None:
        if key not in self._told or time.monotonic() - self._told[key] > repeat:
            self._told[key] = time.monotonic()
            logger.warning("%s: %s.", self._name, clause)

    def _target(self, stamp: float, frame: str) -> Array:
        self._tree.check_current(frame, str(self.target_frame), stamp)
        return self._tree.transform(frame, str(self.target_frame), stamp)

    def _add_height(self, message: Any) -> None:
        with self._lock:
            if hasattr(message, "range"):
                self._rangefinder = message.header.frame_id
                within = message.min_range <= message.range <= (message.max_range or math.inf)
                height = message.range if within else math.nan
            else:
                self._rangefinder = None
                height = getattr(message.pose, "pose", message.pose).position.z
                height = -height if self._settings.attitude_axes == "ned" else height
            self._heights.add(seconds(message.header.stamp), np.array([height if abs(height) < math.inf else math.nan]))

    def _height(self, stamp: float) -> float:
        height = float(self._heights.at(stamp)[0])
        if not height > 0:
            raise Unknown("its reading is out of the sensor's range, or not above zero")
        if self._rangefinder is None or self._settings.rangefinder == "vertical":
            return height
        try:
            uprightness = self.attitude.uprightness(stamp, self._rangefinder)
        except Unknown:
            raise Unknown("the body's tilt is unknown") from None
        if uprightness < LEAST_UPRIGHT:
            raise Unknown("the body tilts by over 45°. If the attitude is a gimbal's, set rangefinder to vertical")
        return height * uprightness

    def _add_fix(self, message: Any) -> None:
        """As a direction from the Earth's centre, which interpolates across the 180th meridian too."""
        if message.status.status >= 0 and abs(message.latitude) <= 90 and abs(message.longitude) <= 360:
            north, east = math.radians(message.latitude), math.radians(message.longitude)
            normal = math.cos(north) * math.cos(east), math.cos(north) * math.sin(east), math.sin(north)
            with self._lock:
                self._fixes.add(seconds(message.header.stamp), np.array(normal))

    def _fix(self, stamp: float, orientation: Array | None) -> tuple[float, float]:
        if orientation is None:
            raise Unknown("north is unknown. Give an 'attitude' with an orientation, or a fixed camera's 'heading'")
        try:
            x, y, z = self._fixes.at(stamp).tolist()
        except Unknown as reason:
            raise Unknown(f"it has no fix, or {reason}") from None
        return math.degrees(math.atan2(z, math.hypot(x, y))), math.degrees(math.atan2(y, x))

    def _add_depth(self, message: Any) -> None:
        stamp = seconds(message.header.stamp)
        with self._lock:
            while self._depths and self._depths[-1][0] >= stamp:  # A looped bag, or a driver that sets no stamps.
                self._depths.pop()
            self._depths.append((stamp, message))

    def _nearest_depth(self, stamp: float) -> Any:
        if not self._depths:
            raise Unknown("nothing has come from it")
        while len(self._depths) > 1 and abs(self._depths[1][0] - stamp) <= abs(self._depths[0][0] - stamp):
            self._depths.popleft()
        nearest, message = self._depths[0]
        if abs(nearest - stamp) > _SAME_MOMENT:
            raise Unknown(f"its nearest stamp is {abs(nearest - stamp):.2f} s from the picture's")
        return message

    def _decode(self, message: Any, frame: str, size: Size) -> Array:
        depth = depth_from_message(message)
        check_depth(depth, size)
        if (own := message.header.frame_id) and own.lstrip("/") != frame.lstrip("/"):
            self._tell("alignment", f"the depth's frame is '{own}' and the picture's is '{frame}'. Is it aligned?")
        return depth
