"""Live attitude: gravity in the optical frame at an image's stamp."""

import logging
import math
import threading
from typing import Any

import numpy as np

from yolov14_core.camera.gravity import Gravity, level_axes, mount_angles
from yolov14_core.camera.history import History, Unknown, unit
from yolov14_core.camera.rotations import RotationTree, rotation_matrix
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
TRANSFORMS_TYPE = "tf2_msgs/msg/TFMessage"
_ACCELEROMETER_SECONDS = 0.5
_NEARLY_ONE_G = 5.0
"""A simulator that is exactly level may leave gravity out of its acceleration, and then reads far less."""


class Attitude:
    """The recent attitudes of one camera. Any thread may add to it or ask it."""

    def __init__(self, settings: CameraSettings, name: str = "camera") -> None:
        self._name, self._source = name, settings.attitude or ""
        self._z_is_down = 1.0 if settings.attitude_axes == "ned" else -1.0
        right, down, ahead = level_axes(*mount_angles(settings))
        # Rows: the body's x, y and z axes in the optical frame.
        self._body_axes = np.array([ahead, right * self._z_is_down, down * self._z_is_down])
        self._lock = threading.Lock()
        self._gravities = History()
        self._tree: RotationTree | None = None
        self._heard = False
        self._rejected: str | None = None
        self.problem: str | None = None
        """Why the last image had no attitude, or None if it had one."""

    def add(self, message: Any) -> None:
        """Take the body's orientation from a ROS 1 or ROS 2 message of one of `ATTITUDE_TYPES`."""
        with self._lock:
            self._heard, self._rejected = True, None
            try:
                stamp = _seconds(message.header.stamp)
                if (orientation := _orientation(message)) is not None:
                    self._gravities.add(stamp, self._z_is_down * rotation_matrix(orientation)[2] @ self._body_axes)
                else:
                    force = message.linear_acceleration
                    down = unit(-np.array([force.x, force.y, force.z]))
                    self._gravities.add(stamp, down @ self._body_axes, _ACCELEROMETER_SECONDS)
            except AttributeError:
                self._rejected = f"a {type(message).__name__} holds no stamped orientation"
            except Unknown as reason:
                self._rejected = str(reason)

    def add_transforms(self, message: Any, static: bool = False) -> None:
        """Take a TFMessage from /tf, or from /tf_static."""
        with self._lock:
            self._tree = self._tree or RotationTree()
            for link in message.transforms:
                turn, stamp = link.transform.rotation, None if static else _seconds(link.header.stamp)
                self._tree.add(
                    link.header.frame_id, link.child_frame_id, np.array([turn.x, turn.y, turn.z, turn.w]), stamp
                )

    def gravity(self, stamp: float, frame: str = "") -> Gravity | None:
        """Gravity for an image with this stamp, in seconds, and this optical frame, which only TF needs.

        None stands for the mount. Each change to it and back is logged.
        """
        with self._lock:
            try:
                if self._tree and not self._heard:
                    down = self._z_is_down * self._tree.rotation(frame, self._source, stamp)[2]
                else:
                    down = self._gravities.at(stamp)
            except Unknown as reason:
                problem = f"no attitude from {self._source}: {self._rejected or reason}"
                if not self.problem:
                    logger.warning("%s: %s. Using the mount until that changes.", self._name, problem)
                self.problem = problem
                return None
            if self.problem:
                logger.info("%s: following the attitude from %s.", self._name, self._source)
            self.problem = None
        x, y, z = down.tolist()
        return x, y, z


def _seconds(stamp: Any) -> float:
    return float(stamp.sec + stamp.nanosec * 1e-9 if hasattr(stamp, "sec") else stamp.secs + stamp.nsecs * 1e-9)


def _orientation(message: Any) -> tuple[float, float, float, float] | None:
    """The message's quaternion, or None for an Imu that estimates none."""
    while not hasattr(message, "w"):
        if hasattr(message, "orientation_covariance") and _estimates_none(message):
            return None
        parts = [part for part in ("pose", "transform", "orientation", "rotation") if hasattr(message, part)]
        message = getattr(message, parts[0] if parts else "quaternion")
    return message.x, message.y, message.z, message.w


def _estimates_none(imu: Any) -> bool:
    """Many drivers leave the orientation as it was made: all zero in ROS 1, and the identity in ROS 2."""
    turn, force = imu.orientation, imu.linear_acceleration
    if imu.orientation_covariance[0] == -1 or not any((turn.x, turn.y, turn.z, turn.w)):
        return True
    untouched = not any((turn.x, turn.y, turn.z, *imu.orientation_covariance))
    return untouched and abs(math.hypot(force.x, force.y, force.z) - 9.8) < _NEARLY_ONE_G
