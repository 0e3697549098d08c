"""Message classes and their serialisation, through rosbags."""

from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any

from rosbags.typesys import Stores, TypesysError, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from yolov14_core.sources.bags.records import Channel, DamageError, Record

# vision_msgs 4, which rosbags does not know.
_VISION_MESSAGES = {
    "Point2D": "float64 x; float64 y",
    "Pose2D": "Point2D position; float64 theta",
    "BoundingBox2D": "Pose2D center; float64 size_x; float64 size_y",
    "ObjectHypothesis": "string class_id; float64 score",
    "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis; geometry_msgs/PoseWithCovariance pose",
    "Detection2D": "std_msgs/Header header; ObjectHypothesisWithPose[] results; BoundingBox2D bbox; string id",
    "Detection2DArray": "std_msgs/Header header; Detection2D[] detections",
    "BoundingBox3D": "geometry_msgs/Pose center; geometry_msgs/Vector3 size",
    "Detection3D": "std_msgs/Header header; ObjectHypothesisWithPose[] results; BoundingBox3D bbox; string id",
    "Detection3DArray": "std_msgs/Header header; Detection3D[] detections",
    "VisionClass": "uint16 class_id; string class_name",
    "LabelInfo": "std_msgs/Header header; VisionClass[] class_map; float32 threshold",
}
_IDL_DIVIDER = "=" * 80 + "\nIDL: "


@cache
def standard_types() -> Typestore:
    """The types for writing, and for reading bags that carry no definitions: those are Humble's or older."""
    store = get_typestore(Stores.ROS2_HUMBLE)
    types = {}
    for name, fields in _VISION_MESSAGES.items():
        types.update(get_types_from_msg(fields.replace("; ", "\n"), f"vision_msgs/msg/{name}"))
    store.register(types)
    return store


def deserialise(record: Record) -> Any:
    """Arrays in the message are views of the record's data.

    Raises:
        DamageError: if the data does not fit the type, or the type is unknown.
    """
    reader = _reader(record.channel)
    try:
        return reader(record.data)
    except Exception as error:  # rosbags' generated code lets struct's, NumPy's and its own assertions' errors through.
        raise DamageError(f"its data is no valid {record.channel.type}") from error


@lru_cache(maxsize=256)
def _reader(channel: Channel) -> Callable[[bytes | memoryview], Any]:
    if channel.encoding not in ("cdr", "ros1"):
        raise DamageError(f"it is encoded as {channel.encoding!r}, not as a ROS message")
    store = _own_types(channel.type, channel.definition) or standard_types()
    if channel.type not in store.types:
        raise DamageError(f"the bag does not define its type, {channel.type}")
    return partial(
        store.deserialize_cdr if channel.encoding == "cdr" else store.deserialize_ros1, typename=channel.type
    )


@lru_cache(maxsize=256)
def _own_types(name: str, definition: str) -> Typestore | None:
    """Each definition gets a store of its own, because a bag may hold two versions of one type."""
    if not definition.strip():
        return None
    store = get_typestore(Stores.EMPTY)
    try:
        if definition.startswith(_IDL_DIVIDER):
            for section in definition.split(_IDL_DIVIDER)[1:]:
                store.register(get_types_from_idl(section.partition("\n")[2]))
        else:
            store.register(get_types_from_msg(definition, name))
        store.get_msgdef(name)
    except (TypesysError, KeyError, SyntaxError):
        return None
    return store
