"""Live attitude: gravity in the optical frame at an image's stamp."""

import bisect
import logging
import math
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from yolov14_core.camera.distortion import Array
from yolov14_core.camera.gravity import Gravity, level_axes, mount_angles
from yolov14_core.camera.settings import CameraSettings

logger = logging.getLogger(__name__)

ATTITUDE_TYPES = (
    "sensor_msgs/msg/Imu",
    "nav_msgs/msg/Odometry",
    "geometry_msgs/msg/PoseStamped",
    "geometry_msgs/msg/PoseWithCovarianceStamped",
    "geometry_msgs/msg/QuaternionStamped",
    "geometry_msgs/msg/TransformStamped",
)
STALE_AFTER = 0.5
"""Seconds between an image and the nearest attitude, beyond which the mount is the better guess."""
_KEPT_SECONDS = 10.0
_MOST_SAMPLES = 20_000
_ACCELEROMETER_SECONDS = 0.5


class Attitude:
    """The recent attitudes of one camera. Any thread may add to it or ask it."""

    def __init__(self, settings: CameraSettings, name: str = "camera") -> None:
        self._name, self._source = name, settings.attitude
        self._down_in_world = 1.0 if settings.attitude_axes == "ned" else -1.0
        right, down, ahead = level_axes(*mount_angles(settings))
        # Rows: the body's x, y and z axes in the optical frame.
        self._body_axes = np.array([ahead, right * self._down_in_world, down * self._down_in_world])
        self._lock = threading.Lock()
        self._stamps: list[float] = []
        self._gravities: list[Array] = []
        self._rejected: str | None = None
        self.problem: str | None = None
        """Why the last image had no attitude, or None if it had one."""

    def add(self, message: Any) -> None:
        """Take the body's orientation from a ROS 1 or ROS 2 message of one of `ATTITUDE_TYPES`."""
        try:
            stamp = _seconds(message.header.stamp)
            if (orientation := _orientation(message)) is not None:
                self._store(stamp, self._down(orientation) @ self._body_axes)
            else:
                force = message.linear_acceleration
                self._store(stamp, -np.array([force.x, force.y, force.z]) @ self._body_axes, _ACCELEROMETER_SECONDS)
        except AttributeError:
            self._rejected = f"a {type(message).__name__} holds no stamped orientation"

    def add_optical(self, stamp: float, rotation: Sequence[float]) -> None:
        """Take the optical frame's own orientation (x, y, z, w) in a level frame, as TF gives it."""
        self._store(stamp, self._down(rotation))

    def gravity(self, stamp: float) -> Gravity | None:
        """Interpolate at `stamp`, in seconds. None stands for the mount; each change to it and back is logged."""
        with self._lock:
            after = bisect.bisect_left(self._stamps, stamp)
            near = [i for i in (after - 1, after) if 0 <= i < len(self._stamps)]
            fresh = [i for i in near if abs(self._stamps[i] - stamp) <= STALE_AFTER]
            if not fresh:
                self._report(self._why_not([stamp - self._stamps[i] for i in near]))
                return None
            self._report(None)
            start, end = self._stamps[fresh[0]], self._stamps[fresh[-1]]
            share = (stamp - start) / (end - start) if end > start else 0.0
            first, last = self._gravities[fresh[0]], self._gravities[fresh[-1]]
        between = _unit(first + share * (last - first))
        x, y, z = (first if between is None else between).tolist()
        return x, y, z

    def _down(self, rotation: Sequence[float]) -> Array:
        x, y, z, w = rotation
        world_z = [2 * (x * z - w * y), 2 * (y * z + w * x), w * w - x * x - y * y + z * z]
        return self._down_in_world * np.array(world_z)

    def _store(self, stamp: float, down: Array, smoothing: float = 0.0) -> None:
        gravity = _unit(down)
        if gravity is None:
            self._rejected = "its orientation is zero or not a number"
            return
        with self._lock:
            if self._stamps and stamp < self._stamps[-1] - STALE_AFTER:  # A looped bag, or a restarted simulator.
                after = bisect.bisect_left(self._stamps, stamp)
                del self._stamps[after:], self._gravities[after:]
            index = bisect.bisect_right(self._stamps, stamp)
            if smoothing and index:
                kept = math.exp((self._stamps[index - 1] - stamp) / smoothing)
                gravity = kept * self._gravities[index - 1] + (1 - kept) * gravity
            self._stamps.insert(index, stamp)
            self._gravities.insert(index, gravity)
            old = max(bisect.bisect_left(self._stamps, stamp - _KEPT_SECONDS), len(self._stamps) - _MOST_SAMPLES)
            del self._stamps[:old], self._gravities[:old]
            self._rejected = None

    def _why_not(self, gaps: list[float]) -> str:
        if self._rejected:
            return f"the attitude on {self._source} cannot be used: {self._rejected}"
        if not gaps:
            return f"no attitude has come from {self._source}"
        gap = min(gaps, key=abs)
        return (
            f"the attitude from {self._source} is stale, {abs(gap):.1f} s {'before' if gap > 0 else 'after'} the image"
        )

    def _report(self, problem: str | None) -> None:
        if problem and not self.problem:
            logger.warning("%s: %s. Using the mount until that changes.", self._name, problem)
        elif self.problem and not problem:
            logger.info("%s: following the attitude from %s.", self._name, self._source)
        self.problem = problem


def _unit(vector: Array) -> Array | None:
    length = math.hypot(*vector.tolist())
    return vector / length if 1e-6 < length < math.inf else None


def _seconds(stamp: Any) -> float:
    return float(stamp.sec + stamp.nanosec * 1e-9 if hasattr(stamp, "sec") else stamp.secs + stamp.nsecs * 1e-9)


def _orientation(message: Any) -> tuple[float, float, float, float] | None:
    """The message's quaternion, or None for an Imu that estimates none."""
    while not hasattr(message, "w"):
        if hasattr(message, "orientation_covariance"):
            turn = message.orientation
            if message.orientation_covariance[0] == -1 or not any((turn.x, turn.y, turn.z, turn.w)):
                return None
        parts = [part for part in ("pose", "transform", "orientation", "rotation") if hasattr(message, part)]
        message = getattr(message, parts[0] if parts else "quaternion")
    return message.x, message.y, message.z, message.w
