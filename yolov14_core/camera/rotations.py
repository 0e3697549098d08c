"""The rotations of a TF tree."""

from collections.abc import Sequence

import numpy as np

from yolov14_core.camera.distortion import Array
from yolov14_core.camera.history import History, Unknown, unit


def rotation_matrix(quaternion: Sequence[float] | Array) -> Array:
    """The matrix of a quaternion x, y, z, w of any length."""
    x, y, z, w = unit(np.asarray(quaternion, float)).tolist()
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
            [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
            [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
        ]
    )


class RotationTree:
    """Each frame's parent, and its rotation in that parent. tf2 does this too, but bags are read without ROS."""

    def __init__(self) -> None:
        self._parents: dict[str, str] = {}
        self._static: dict[str, Array] = {}
        self._moving: dict[str, History] = {}

    def add(self, parent: str, child: str, quaternion: Array, stamp: float | None) -> None:
        """A stamp of None makes the link static. As in tf2, a leading slash is no part of a name."""
        child = child.lstrip("/")
        self._parents[child] = parent.lstrip("/")
        if stamp is None:
            self._static[child] = quaternion
        else:
            self._static.pop(child, None)
            self._moving.setdefault(child, History()).add(stamp, quaternion)

    def rotation(self, frame: str, reference: str, stamp: float) -> Array:
        """The matrix that takes vectors from `frame` to `reference`."""
        ours, theirs = self._lineage(frame.lstrip("/")), self._lineage(reference.lstrip("/"))
        common = next((name for name in ours if name in theirs), None)
        if common is None:
            raise Unknown(f"no topic has that name, and TF does not link it to the image's frame '{frame}'")
        return self._along(theirs[: theirs.index(common)], stamp).T @ self._along(ours[: ours.index(common)], stamp)

    def _lineage(self, frame: str) -> list[str]:
        frames = [frame]
        while (parent := self._parents.get(frames[-1])) is not None and parent not in frames:
            frames.append(parent)
        return frames

    def _along(self, frames: list[str], stamp: float) -> Array:
        rotation: Array = np.eye(3)
        for frame in frames:
            link = self._static[frame] if frame in self._static else self._moving[frame].at(stamp)
            rotation = rotation_matrix(link) @ rotation
        return rotation
