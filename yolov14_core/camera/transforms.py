"""A TF tree. tf2 does this too, but bags are read without ROS."""

from typing import Any

import numpy as np

from yolov14_core.camera.distortion import Array
from yolov14_core.camera.history import History, Unknown
from yolov14_core.camera.rotations import rotation_matrix

MOST_TURN, _MOST_SHIFT = 0.005, 0.1
"""How far a pose that is held may be off: in a quaternion, where this is 0.6°, and in metres."""


class Unlinked(Unknown):
    """Two frames are in different trees."""


def seconds(stamp: Any) -> float:
    """Of a ROS 1 or ROS 2 time."""
    return float(stamp.sec + stamp.nanosec / 1e9 if hasattr(stamp, "sec") else stamp.secs + stamp.nsecs / 1e9)


class TransformTree:
    """Each frame's parent, and its pose in that parent. As in tf2, a leading slash is no part of a name."""

    def __init__(self) -> None:
        self._parents: dict[str, str] = {}
        self._static: dict[str, tuple[Array, Array]] = {}
        self._moving: dict[str, tuple[History, History]] = {}

    def add(self, message: Any, static: bool = False) -> None:
        """Take a TFMessage from /tf, or from /tf_static."""
        for link in message.transforms:
            child, turn, shift = link.child_frame_id.lstrip("/"), link.transform.rotation, link.transform.translation
            pose = np.array([turn.x, turn.y, turn.z, turn.w]), np.array([shift.x, shift.y, shift.z])
            self._parents[child] = link.header.frame_id.lstrip("/")
            if static:
                self._static[child] = pose
                continue
            self._static.pop(child, None)
            for history, value in zip(self._moving.setdefault(child, (History(), History())), pose, strict=True):
                history.add(seconds(link.header.stamp), value)

    def transform(self, frame: str, reference: str, stamp: float) -> Array:
        """The 4 × 4 matrix that takes points from `frame` to `reference`."""
        (turn, shift), (back, origin) = (self._along(frames, stamp) for frames in self._paths(frame, reference))
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = back.T @ turn, back.T @ (shift - origin)
        return matrix

    def check_current(self, frame: str, reference: str, stamp: float) -> None:
        """Raise Unknown if a link was last heard of before the stamp, unless it is nearly still."""
        ours, theirs = self._paths(frame, reference)
        for link in (link for link in ours + theirs if link not in self._static):
            turn, shift = self._moving[link]
            if turn.drift(stamp) > MOST_TURN or shift.drift(stamp) > _MOST_SHIFT:
                raise Unknown(f"the frame '{link}' is moving, and its TF for the image's stamp has not come")

    def reaches(self, frame: str, reference: str, stamp: float) -> bool:
        """Whether every link between two frames is known up to this stamp."""
        try:
            ours, theirs = self._paths(frame, reference)
        except Unlinked:
            return False
        return all(link in self._static or self._moving[link][0].reaches(stamp) for link in ours + theirs)

    def _paths(self, frame: str, reference: str) -> tuple[list[str], list[str]]:
        """From each frame up to their common ancestor."""
        ours, theirs = self._lineage(frame.lstrip("/")), self._lineage(reference.lstrip("/"))
        common = next((name for name in ours if name in theirs), None)
        if common is None:
            raise Unlinked(f"TF does not link it to the image's frame '{frame}'")
        return ours[: ours.index(common)], theirs[: theirs.index(common)]

    def _lineage(self, frame: str) -> list[str]:
        frames = [frame]
        while (parent := self._parents.get(frames[-1])) is not None and parent not in frames:
            frames.append(parent)
        return frames

    def _along(self, frames: list[str], stamp: float) -> tuple[Array, Array]:
        rotation: Array = np.eye(3)
        origin: Array = np.zeros(3)
        for frame in frames:
            quaternion, shift = self._static.get(frame) or (history.at(stamp) for history in self._moving[frame])
            turn = rotation_matrix(quaternion)
            rotation, origin = turn @ rotation, turn @ origin + shift
        return rotation, origin
