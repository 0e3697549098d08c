"""Detections to and from vision_msgs, for any family of message classes.

rclpy's classes and rosbags' both take every field as a keyword, so the node and bags share this code.
"""

import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yolov14_core.detections import Detections

DETECTION_ARRAY = "vision_msgs/msg/Detection2DArray"
OBJECT_ARRAY = "vision_msgs/msg/Detection3DArray"
_UNKNOWN_TURN = np.pi**2 / 3
"""The variance of an angle that could be any: nothing measures how an object is turned."""


class DetectionMessages:
    """Builds Detection2DArray and Detection3DArray messages."""

    def __init__(self, message_class: Callable[[str], Any]) -> None:
        """`message_class` returns the class for a name such as 'vision_msgs/msg/Point2D'."""
        self._array, self._detection, self._result, self._hypothesis, self._box, self._centre, self._pixel = (
            message_class(f"vision_msgs/msg/{name}")
            for name in (
                "Detection2DArray",
                "Detection2D",
                "ObjectHypothesisWithPose",
                "ObjectHypothesis",
                "BoundingBox2D",
                "Pose2D",
                "Point2D",
            )
        )
        self._uncertain_pose, self._pose, self._quaternion, self._point, self._vector = (
            message_class(f"geometry_msgs/msg/{name}")
            for name in ("PoseWithCovariance", "Pose", "Quaternion", "Point", "Vector3")
        )
        self._class = message_class
        # These parts are never changed, so messages can share them.
        self._origin = self._point(x=0.0, y=0.0, z=0.0)
        self._no_covariance = np.zeros(36)
        self._no_bearing = self._turned([0.0, 0.0, 0.0, 1.0])

    def array(self, found: Detections, header: Any, reuse: list[Any] | None = None) -> Any:
        """The image's header goes on the array and on every item.

        rclpy's messages are slow to make. A caller that is done with each array before the next may pass the same list
        every time, in which the items are kept and overwritten.
        """
        # tolist() makes Python floats: rclpy serialises a NumPy float32 as garbage.
        corners = found.boxes.astype(np.float64)
        boxes = np.hstack([(corners[:, :2] + corners[:, 2:]) / 2, corners[:, 2:] - corners[:, :2]]).tolist()
        if found.bearings is None:
            poses = [self._no_bearing] * len(found)
        else:
            poses = [self._turned(quaternion) for quaternion in _z_onto(found.bearings).tolist()]
        items = [] if reuse is None else reuse
        items += [self._blank_item(header) for _ in range(len(found) - len(items))]
        for item, (name, score, identity), box, pose in zip(items, _labels(found), boxes, poses, strict=False):
            result, bbox, centre = item.results[0], item.bbox, item.bbox.center.position
            item.header, item.id, result.pose = header, identity, pose
            result.hypothesis.class_id, result.hypothesis.score = name, score
            centre.x, centre.y, bbox.size_x, bbox.size_y = box
        return self._array(header=header, detections=items[: len(found)])

    def objects(self, found: Detections, stamp: Any) -> Any:
        """Those that have a position, in their frame and with the image's stamp."""
        array, item, box = (
            self._class(f"vision_msgs/msg/{name}") for name in ("Detection3DArray", "Detection3D", "BoundingBox3D")
        )
        header, found = self._class("std_msgs/msg/Header")(stamp=stamp, frame_id=found.frame), found.located()
        assert found.positions is not None and found.covariances is not None and found.solids is not None
        covariances = np.tile(np.eye(6) * _UNKNOWN_TURN, (len(found), 1, 1))
        covariances[:, :3, :3] = found.covariances
        items = []
        for (name, score, identity), (x, y, z), covariance, solid in zip(
            _labels(found), found.positions.tolist(), covariances.reshape(-1, 36), found.solids.tolist(), strict=True
        ):
            turn = self._quaternion(x=solid[3], y=solid[4], z=solid[5], w=solid[6])
            place = self._pose(position=self._point(x=x, y=y, z=z), orientation=turn)
            pose = self._uncertain_pose(pose=place, covariance=covariance)
            centre = self._pose(position=self._point(x=solid[0], y=solid[1], z=solid[2]), orientation=turn)
            items.append(
                item(
                    header=header,
                    results=[self._result(hypothesis=self._hypothesis(class_id=name, score=score), pose=pose)],
                    bbox=box(center=centre, size=self._vector(x=solid[7], y=solid[8], z=solid[9])),
                    id=identity,
                )
            )
        return array(header=header, detections=items)

    def _blank_item(self, header: Any) -> Any:
        result = self._result(hypothesis=self._hypothesis(class_id="", score=0.0), pose=self._no_bearing)
        box = self._box(center=self._centre(position=self._pixel(x=0.0, y=0.0), theta=0.0), size_x=0.0, size_y=0.0)
        return self._detection(header=header, results=[result], bbox=box, id="")

    def _turned(self, quaternion: Sequence[float]) -> Any:
        x, y, z, w = quaternion
        pose = self._pose(position=self._origin, orientation=self._quaternion(x=x, y=y, z=z, w=w))
        return self._uncertain_pose(pose=pose, covariance=self._no_covariance)


def _labels(found: Detections) -> Iterator[tuple[str, float, str]]:
    ids = [""] * len(found) if found.ids is None else [str(identity or "") for identity in found.ids.tolist()]
    return zip(found.names, found.scores.tolist(), ids, strict=True)


def _z_onto(bearings: NDArray[np.float32]) -> NDArray[np.float64]:
    """The shortest rotations that take the z axis to each unit ray, as x, y, z, w."""
    x, y, z = bearings.astype(np.float64).T
    half, around = np.arctan2(np.hypot(x, y), z) / 2, np.arctan2(y, x)
    return np.stack([-np.sin(half) * np.sin(around), np.sin(half) * np.cos(around), 0 * half, np.cos(half)], axis=1)


def detections_from_message(message: Any, class_names: Sequence[str] = ()) -> Detections:
    """Read any detector's Detection2DArray, in the layout of vision_msgs 4 or of its older versions and ROS 1.

    Each item counts as its best hypothesis, and an item without any as the class ''. A class that is not among
    `class_names` is added after them; a numeric one keeps its number as its name. A turned box becomes the upright box
    around it. An id that is not a number from 1 up becomes one.
    """
    names = {name: index for index, name in enumerate(class_names)}
    rows = []
    for item in message.detections:
        hypotheses = [getattr(result, "hypothesis", result) for result in item.results]
        best = max(hypotheses, key=lambda hypothesis: hypothesis.score, default=None)
        name = "" if best is None else str(best.class_id if hasattr(best, "class_id") else best.id)
        box = item.bbox
        centre = getattr(box.center, "position", box.center)
        score, class_id = 1.0 if best is None else best.score, names.setdefault(name, len(names))
        rows.append((centre.x, centre.y, box.size_x, box.size_y, box.center.theta, score, class_id, _identity(item)))
    table = np.array(rows, np.float64).reshape(-1, 8)
    table = table[np.argsort(-table[:, 5], kind="stable")]
    centres, sizes, theta = table[:, :2], table[:, 2:4], table[:, 4:5]
    half = (sizes * np.abs(np.cos(theta)) + sizes[:, ::-1] * np.abs(np.sin(theta))) / 2
    boxes = np.hstack([centres - half, centres + half]).astype(np.float32)
    class_ids, ids = table[:, 6:].astype(np.int64).T
    return Detections(boxes, table[:, 5].astype(np.float32), class_ids, tuple(names), ids=ids if ids.any() else None)


def _identity(item: Any) -> int:
    """vision_msgs 2 and 3 call it tracking_id."""
    return identity_number(str(getattr(item, "id", None) or getattr(item, "tracking_id", "")))


def identity_number(name: str) -> int:
    """A number for any tracker's or labeller's name for a track. Blank and -1 mean none, which is 0."""
    if name in ("", "-1"):
        return 0
    if name.isdecimal() and len(name) < 10 and int(name):
        return int(name)
    return 2**32 + zlib.crc32(name.encode(errors="replace"))
