"""Which way is down, as a unit vector in the optical frame."""

import math

import numpy as np

from yolov14_core.camera.distortion import Array
from yolov14_core.camera.settings import MOUNT_PITCHES, CameraSettings

Gravity = tuple[float, float, float]


def gravity_at(roll: float, pitch: float) -> Gravity:
    """Gravity for a camera at these angles, in degrees."""
    roll, pitch = math.radians(roll), math.radians(pitch)
    return math.sin(roll) * math.cos(pitch), math.cos(roll) * math.cos(pitch), -math.sin(pitch)


def angles_of(gravity: Gravity) -> tuple[float, float]:
    """Roll and pitch in degrees: the inverse of `gravity_at`."""
    x, y, z = gravity
    return math.degrees(math.atan2(x, y)), math.degrees(math.atan2(-z, math.hypot(x, y)))


def mount_angles(settings: CameraSettings) -> tuple[float, float]:
    """Roll and pitch in degrees. A camera of which nothing is said looks forward."""
    pitch = MOUNT_PITCHES[settings.mount or "forward"] if settings.pitch is None else settings.pitch
    return settings.roll or 0.0, pitch


def level_axes(roll: float, pitch: float) -> Array:
    """Rows right, down and ahead of the level frame that faces the camera's way, in the optical frame."""
    down = gravity_at(roll, pitch)
    right = (math.cos(math.radians(roll)), -math.sin(math.radians(roll)), 0.0)
    return np.array([right, down, gravity_at(roll, pitch + 90)]) * [[1], [1], [-1]]
