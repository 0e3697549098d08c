"""What other sensors say about the moment of one frame."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from yolov14_core.camera.distortion import Array
from yolov14_core.camera.gravity import Gravity
from yolov14_core.camera.history import Unknown
from yolov14_core.camera.rotations import rotation_matrix
from yolov14_core.errors import FrameError


@dataclass(frozen=True, eq=False)
class Situation:
    """Each part is None where it is unknown."""

    orientation: Array | None = None
    """The matrix that takes rays from the optical frame to east-north-up, or to any frame whose z is up."""
    height: float | None = None
    """Metres above the ground, in place of the `height` setting."""
    depth: Array | None = None
    """Aligned with the picture, at any scale: uint16 millimetres or float metres."""
    fix: tuple[float, float] | None = None
    """The camera's latitude and longitude. With it, `orientation` must know where north is."""
    gravity: Gravity | None = None
    """Down in the optical frame, where that is known and the orientation is not."""
    target: Array | None = None
    """The 4 × 4 matrix that takes points from the optical frame to `target_frame`."""
    frame: str = ""
    """The optical frame's name."""

    @classmethod
    def given(cls, orientation: Any, height: Any, depth: Any, fix: Any, gravity: Gravity | None) -> "Situation":
        """Check what a caller passed. The orientation may also be a quaternion x, y, z, w."""
        if height is not None and not _numbers("height", height, ()) > 0:
            raise FrameError(f"The height must be above zero, not {height}.")
        if fix is not None and abs(_numbers("fix", fix, (2,))[0]) > 90:
            raise FrameError(f"The fix must be a latitude and a longitude, in that order, not {fix}.")
        return cls(None if orientation is None else _rotation(orientation), height, depth, fix, gravity)

    @property
    def down(self) -> Gravity | None:
        if self.orientation is None or self.gravity is not None:
            return self.gravity
        x, y, z = (-self.orientation[2]).tolist()
        return x, y, z


def _numbers(name: str, value: Any, *shapes: tuple[int, ...]) -> Array:
    numbers = np.asarray(value)
    if numbers.dtype.kind not in "fiu" or numbers.shape not in shapes or not np.isfinite(numbers).all():
        wanted = " or ".join(" × ".join(map(str, shape)) or "1" for shape in shapes)
        raise FrameError(f"The {name} must be {wanted} finite number(s), not {value!r}.")
    return numbers.astype(np.float64)


def _rotation(value: Any) -> Array:
    numbers = _numbers("orientation", value, (4,), (3, 3))
    try:
        rotation = rotation_matrix(numbers) if numbers.ndim == 1 else numbers
    except Unknown:
        raise FrameError("The orientation is a quaternion of zeros.") from None
    if np.abs(rotation @ rotation.T - np.eye(3)).max() > 0.01 or np.linalg.det(rotation) < 0:
        raise FrameError(f"The orientation is no rotation: {numbers.tolist()}.")
    return rotation
