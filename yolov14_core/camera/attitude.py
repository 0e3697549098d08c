"""Live attitude: where down is, and how the camera is turned, at an image's stamp."""

import logging
import math
import threading
from contextlib import suppress
from typing import Any

import numpy as np

from yolov14_core.camera.distortion import Array
from yolov14_core.camera.gravity import Gravity, level_axes, mount_angles
from yolov14_core.camera.history import History, Unknown, unit
from yolov14_core.camera.rotations import rotation_matrix
from yolov14_core.camera.settings import CameraSettings
from yolov14_core.camera.transforms import MOST_TURN, TransformTree, Unlinked, seconds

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
_NED_TO_ENU = np.array([[0.0, 1, 0], [1, 0, 0], [0, 0, -1]])
_BODY_FRAME = "base_link"
LEAST_UPRIGHT = math.cos(math.radians(45))


class Attitude:
    """The recent attitudes of one camera. Any thread may add to it or ask it."""

    def __init__(self, settings: CameraSettings, name: str = "camera") -> None:
        self._name, self._source = name, settings.attitude or ""
        self._z_is_down = 1.0 if settings.attitude_axes == "ned" else -1.0
        right, down, ahead = level_axes(*mount_angles(settings))
        # Rows: the body's x, y and z axes in the optical frame.
        self._body_axes = np.array([ahead, right * self._z_is_down, down * self._z_is_down])
        self._to_world = _NED_TO_ENU if settings.attitude_axes == "ned" else np.eye(3)
        if settings.heading is not None:
            x_axis = 0 if settings.attitude_axes == "ned" else 90
            half = math.radians(x_axis - settings.heading) / 2
            self._to_world = rotation_matrix((0, 0, math.sin(half), math.cos(half))) @ self._to_world
        self._lock = threading.Lock()
        self._gravities, self._turns = History(), History()
        self._tree: TransformTree | None = None
        self._heard = False
        self._rejected: str | None = None
        self.problem: str | None = None
        """Why the last image had no attitude, or None if it had one."""

    def add(self, message: Any) -> None:
        """Take the body's orientation from a ROS 1 or ROS 2 message of one of `ATTITUDE_TYPES`."""
        with self._lock:
            self._heard, self._rejected = True, None
            try:
                stamp = seconds(message.header.stamp)
                if (orientation := _orientation(message)) is not None:
                    self._gravities.add(stamp, self._z_is_down * rotation_matrix(orientation)[2] @ self._body_axes)
                    self._turns.add(stamp, unit(np.array(orientation)))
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
            self._tree = self._tree or TransformTree()
            self._tree.add(message, static)

    def gravity(self, stamp: float, frame: str = "") -> Gravity | None:
        """Gravity for an image with this stamp, in seconds, and this optical frame, which only TF needs.

        None stands for the mount. Each change to it and back is logged.
        """
        with self._lock:
            try:
                if self._tree and not self._heard:
                    down = self._z_is_down * self._tree.transform(frame, self._source, stamp)[2, :3]
                else:
                    down = unit(self._gravities.at(stamp))
            except Unknown as reason:
                cause = f"no topic has that name, and {reason}" if isinstance(reason, Unlinked) else reason
                problem = f"no attitude from {self._source}: {self._rejected or cause}"
                if not self.problem:
                    logger.warning("%s: %s. Using the mount until that changes.", self._name, problem)
                self.problem = problem
                return None
            if self.problem:
                logger.info("%s: following the attitude from %s.", self._name, self._source)
            self.problem = None
        x, y, z = down.tolist()
        return x, y, z

    def orientation(self, stamp: float, frame: str = "") -> Array | None:
        """The matrix that takes rays to east-north-up. None while it is unknown, as from an accelerometer alone."""
        with self._lock, suppress(Unknown):
            if not self._source:
                return np.asarray(self._to_world @ self._body_axes)
            if self._tree and not self._heard:
                return np.asarray(self._to_world @ self._tree.transform(frame, self._source, stamp)[:3, :3])
            return np.asarray(self._to_world @ rotation_matrix(self._turns.at(stamp)) @ self._body_axes)
        return None

    def reaches(self, stamp: float, frame: str) -> bool:
        """Whether the attitude has come up to this stamp."""
        with self._lock:
            if self._tree and not self._heard:
                return self._tree.reaches(frame, self._source, stamp)
            return self._gravities.reaches(stamp)

    def check_current(self, stamp: float, frame: str) -> None:
        """Raise Unknown if the last attitude is from before the stamp, and the body has turned on since."""
        with self._lock:
            if self._tree and not self._heard:
                self._tree.check_current(frame, self._source, stamp)
            elif self._turns.drift(stamp) > MOST_TURN:
                raise Unknown("the body is turning, and its attitude for the image's stamp has not come")

    def uprightness(self, stamp: float, sensor: str) -> float:
        """The cosine of the angle between down and the beam of a rangefinder under the body. `sensor` is its frame.

        Raises:
            Unknown: if the attitude is.
        """
        with self._lock:
            if self._tree and not self._heard:
                with suppress(Unlinked):  # A Range is measured along its frame's x axis.
                    along = self._z_is_down * self._tree.transform(sensor, self._source, stamp)[2, 0]
                    if along >= LEAST_UPRIGHT:
                        return float(along)
                with suppress(Unlinked):
                    return abs(float(self._tree.transform(_BODY_FRAME, self._source, stamp)[2, 2]))
            elif self._source:
                return float(self._z_is_down * self._body_axes[2] @ unit(self._gravities.at(stamp)))
        return 1.0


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
