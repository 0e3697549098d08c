"""Which of a bag's topics to read: images, their CameraInfo, the attitude, and what locates objects."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress

from yolov14_core.camera.attitude import ATTITUDE_TYPES, TRANSFORMS_TYPE
from yolov14_core.errors import FrameError, InputError, suggest
from yolov14_core.sources.bags.bag import Bag
from yolov14_core.sources.messages import VIDEO_ADVICE, NoPictureError, picture_from_message
from yolov14_core.sources.topics import CAMERA_INFO, IMAGE_TYPES, choose_cameras, info_topic, why_not_camera

logger = logging.getLogger(__name__)

_VIDEO_TYPES = ("FFMPEGPacket", "CompressedVideo", "Packet")


def image_topics(bag: Bag, wanted: Sequence[str] = ()) -> list[str]:
    """Check the wanted topics or, if there are none, take one for each camera.

    Raises:
        InputError: if that leaves no pictures, with the cause for each topic.
    """
    if wanted:
        return list(dict.fromkeys(_checked(bag, topic) for topic in wanted))
    images = [topic for topic, kind in bag.types.items() if kind in IMAGE_TYPES or _is_video(topic, kind)]
    unusable = {topic: cause for topic in images if (cause := _why_unusable(bag, topic) or _why_unwanted(bag, topic))}
    usable = {topic: bag.types[topic] for topic in images if topic not in unusable}
    chosen = list(choose_cameras(usable).values())
    if not chosen:
        causes = "".join(f"\n  {topic}: {cause}" for topic, cause in unusable.items())
        raise InputError(f"{bag.path} has no camera pictures.{causes or ' Its topics: ' + _listed(bag.types)}")
    for topic in sorted({*images} - {*chosen}):
        logger.info("Skipping %s. %s", topic, unusable.get(topic, "It is another stream of a camera that is read."))
    return chosen


def calibration_topic(bag: Bag, image_topic: str) -> str | None:
    realsense = image_topic.removesuffix("/image/data") + "/info/camera_info"  # As librealsense records it.
    return next((topic for topic in (info_topic(image_topic), realsense) if bag.types.get(topic) == CAMERA_INFO), None)


def attitude_topics(bag: Bag, attitude: str | None) -> list[str]:
    """The topic that `attitude` names or, if it is a frame, the topics of TF."""
    if not attitude:
        return []
    if topic := spelled(bag, attitude):
        if bag.types[topic] not in (*ATTITUDE_TYPES, TRANSFORMS_TYPE):
            raise InputError(f"{topic} is {bag.types[topic]}; an attitude must be one of {', '.join(ATTITUDE_TYPES)}.")
        if bag.types[topic] == TRANSFORMS_TYPE:
            raise InputError(f"To follow {topic}, give 'attitude' the name of a level frame, such as odom or map.")
        return [topic]
    if not (transforms := transform_topics(bag)):
        known = [topic for topic, kind in bag.types.items() if kind in ATTITUDE_TYPES]
        raise InputError(f"{bag.path} has no topic '{attitude}', and no TF. Its attitude topics: {_listed(known)}")
    return transforms


def transform_topics(bag: Bag) -> list[str]:
    return [topic for topic, kind in bag.types.items() if kind in (TRANSFORMS_TYPE, "tf/msg/tfMessage")]


def typed_topic(bag: Bag, setting: str, typed: str, types: Sequence[str]) -> str:
    """The topic that a setting names, which must have one of these types."""
    fitting = [topic for topic, kind in bag.types.items() if kind in types]
    if (topic := spelled(bag, typed)) in fitting:
        return str(topic)
    cause = f"{topic} is {bag.types[topic]}." if topic else f"{bag.path} has no '{typed}'.{suggest(typed, fitting)}"
    raise InputError(
        f"Setting '{setting}' takes {' or '.join(types)}, and {cause} Topics that would do: {_listed(fitting)}"
    )


def _checked(bag: Bag, typed: str) -> str:
    images = [topic for topic, kind in bag.types.items() if kind in IMAGE_TYPES]
    if not (topic := spelled(bag, typed)):
        raise InputError(
            f"{bag.path} has no messages on '{typed}'.{suggest(typed, images)} Its images: {_listed(images)}"
        )
    if topic not in images and not _is_video(topic, bag.types[topic]):
        raise InputError(f"{topic} is {bag.types[topic]}, not an image. The bag's images: {_listed(images)}")
    if cause := _why_unusable(bag, topic):
        raise InputError(f"{topic}: {cause}")
    return topic


def spelled(bag: Bag, typed: str) -> str | None:
    """ROS 1 bags hold topics with and without the leading slash."""
    bare = typed.strip().strip("/")
    return next((topic for topic in (typed, f"/{bare}", bare) if topic in bag.types), None)


def _is_video(topic: str, kind: str) -> bool:
    name = kind.rpartition("/")[2]
    return name in _VIDEO_TYPES and (name != "Packet" or topic.endswith("/theora"))


def _why_unusable(bag: Bag, topic: str) -> str | None:
    if bag.types[topic] not in IMAGE_TYPES:
        return f"It is encoded video such as H.264 ({bag.types[topic]}), {VIDEO_ADVICE}."
    if (message := bag.first(topic)) is None:
        return "None of its messages can be read."
    with suppress(FrameError):  # One broken frame says nothing about the others.
        try:
            picture_from_message(message)
        except NoPictureError as error:
            return str(error)
    return None


def _why_unwanted(bag: Bag, topic: str) -> str | None:
    kind = why_not_camera(topic) or ("depth" if getattr(bag.first(topic), "encoding", "") == "32FC1" else None)
    return kind and f"It looks like {kind}; --topic reads it all the same."


def _listed(topics: Iterable[str]) -> str:
    return ", ".join(sorted(topics)) or "none."
