"""Detections to and from vision_msgs/Detection2DArray, for any family of message classes.

rclpy's classes and rosbags' both take every field as a keyword, so the node and bags share this code.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yolov14_core.detections import Detections

DETECTION_ARRAY = "vision_msgs/msg/Detection2DArray"


class DetectionMessages:
    """Builds Detection2DArray messages."""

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
        self._uncertain_pose, self._pose, self._quaternion, point = (
            message_class(f"geometry_msgs/msg/{name}") for name in ("PoseWithCovariance", "Pose", "Quaternion", "Point")
        )
        # Messages are only serialised, never changed, so they can share their constant parts.
        self._origin = point(x=0.0, y=0.0, z=0.0)
        self._no_covariance = np.zeros(36)
        self._no_bearing = self._turned([0.0, 0.0, 0.0, 1.0])

    def array(self, found: Detections, header: Any) -> Any:
        """The image's header goes on the array and on every item."""
        # tolist() makes Python floats: rclpy serialises a NumPy float32 as garbage.
        corners = found.boxes.astype(np.float64)
        boxes = np.hstack([(corners[:, :2] + corners[:, 2:]) / 2, corners[:, 2:] - corners[:, :2]]).tolist()
        if found.bearings is None:
            poses = [self._no_bearing] * len(found)
        else:
            poses = [self._turned(quaternion) for quaternion in _z_onto(found.bearings).tolist()]
        items = [
            self._detection(
                header=header,
                results=[self._result(hypothesis=self._hypothesis(class_id=name, score=score), pose=pose)],
                bbox=self._box(center=self._centre(position=self._pixel(x=x, y=y), theta=0.0), size_x=w, size_y=h),
                id="",
            )
            for name, score, (x, y, w, h), pose in zip(found.names, found.scores.tolist(), boxes, poses, strict=True)
        ]
        return self._array(header=header, detections=items)

    def _turned(self, quaternion: Sequence[float]) -> Any:
        x, y, z, w = quaternion
        pose = self._pose(position=self._origin, orientation=self._quaternion(x=x, y=y, z=z, w=w))
        return self._uncertain_pose(pose=pose, covariance=self._no_covariance)


def _z_onto(bearings: NDArray[np.float32]) -> NDArray[np.float64]:
    """The shortest rotations that take the z axis to each unit ray, as x, y, z, w."""
    x, y, z = bearings.astype(np.float64).T
    half, around = np.arctan2(np.hypot(x, y), z) / 2, np.arctan2(y, x)
    return np.stack([-np.sin(half) * np.sin(around), np.sin(half) * np.cos(around), 0 * half, np.cos(half)], axis=1)


def detections_from_message(message: Any, class_names: Sequence[str] = ()) -> Detections:
    """Read any detector's Detection2DArray, in the layout of vision_msgs 4 or of its older versions and ROS 1.

    Each item counts as its best hypothesis, and an item without any as the class ''. A class that is not among
    `class_names` is added after them; a numeric one keeps its number as its name. A turned box becomes the upright box
    around it.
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
        rows.append((centre.x, centre.y, box.size_x, box.size_y, box.center.theta, score, class_id))
    table = np.array(rows, np.float64).reshape(-1, 7)
    table = table[np.argsort(-table[:, 5], kind="stable")]
    centres, sizes, theta = table[:, :2], table[:, 2:4], table[:, 4:5]
    half = (sizes * np.abs(np.cos(theta)) + sizes[:, ::-1] * np.abs(np.sin(theta))) / 2
    boxes = np.hstack([centres - half, centres + half]).astype(np.float32)
    return Detections(boxes, table[:, 5].astype(np.float32), table[:, 6].astype(np.int64), tuple(names))
