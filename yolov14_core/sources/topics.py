"""Which topics are cameras, and where their calibration is. The node and bags follow the same rule."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
IMAGE_TYPES = (IMAGE, COMPRESSED_IMAGE)

_TRANSPORTS = ("compressed", "compressedDepth", "theora", "zstd", "ffmpeg", "h264")
_NOT_PICTURES = {
    "depth": r"depth|disparity|confidence",
    "thermal": r"thermal|lepton|boson|lwir",
    "a detector's output": r"annotated|(^|[/_])(debug|dbg)([/_]|$)|segmentation|(^|/)yolov14",
}
_MONO = r"mono|gr[ae]y|infra(red)?\d*|ir\d*"
_COLOUR = r"colou?r|rgb"
# Namespaces that tell one camera's streams apart, rather than one camera from another.
_STREAM = re.compile(rf"(left_|right_)?({_MONO}|{_COLOUR})(_raw|_rect|_gr[ae]y|_\d+)*", re.IGNORECASE)
_IMAGE_WORDS = re.compile(rf"image|img|raw|rect|rectified|compressed|data|{_MONO}|{_COLOUR}", re.IGNORECASE)


def why_not_camera(topic: str) -> str | None:
    """What an image topic holds, going by its name, if that is no ordinary picture."""
    parts = topic.lower().split("/")
    # A depth camera's colour stream, such as /depth_camera/color/image_raw, is a picture.
    start = max((index for index, part in enumerate(parts) if re.fullmatch(_COLOUR, part)), default=0)
    for kind, pattern in _NOT_PICTURES.items():
        if re.search(pattern, "/".join(parts[start if kind == "depth" else 0 :]).replace("depthai", "")):
            return kind
    return None


def choose_cameras(types: Mapping[str, str]) -> dict[str, str]:
    """From each topic's type, pick one image topic for each camera, and name the camera after its namespace.

    Colour goes before mono, and uncompressed before compressed. Names are valid in ROS topics and parameters.
    """
    candidates = defaultdict(list)
    for topic, kind in types.items():
        if kind in IMAGE_TYPES and not why_not_camera(topic):
            candidates[_namespace(topic)].append(topic)
    chosen = {
        space: min(topics, key=lambda topic: _rank(topic, types[topic] == COMPRESSED_IMAGE))
        for space, topics in candidates.items()
    }
    # A device's mono streams, such as /camera/infra1 beside /camera/color, give way to its colour stream.
    in_colour = {_device(space) for space, topic in chosen.items() if _has_word(topic, _COLOUR)}
    return name_cameras(
        topic
        for space, topic in chosen.items()
        if not (_device(space) in in_colour and _device(space) != space and _has_word(space[-1], _MONO))
    )


def name_cameras(topics: Iterable[str]) -> dict[str, str]:
    """Give each image topic a name of its own."""
    named: dict[str, str] = {}
    for topic in sorted(topics):
        stem = "_".join(re.findall(r"[A-Za-z0-9]+", "_".join(_namespace(topic)))) or "camera"
        stem = f"camera_{stem}" if stem[0].isdigit() else stem
        name, count = stem, 1
        while name in named:
            count += 1
            name = f"{stem}_{count}"
        named[name] = topic
    return named


def info_topic(image_topic: str) -> str:
    """The CameraInfo topic beside an image topic, as image_transport places it."""
    base = _base(image_topic)
    parent, slash, last = base.rpartition("/")
    if base != image_topic and not _has_word(last, _IMAGE_WORDS.pattern):  # As in /front/compressed.
        return f"{base}/camera_info"
    return f"{parent}{slash}camera_info"


def _base(topic: str) -> str:
    """The topic without its transport."""
    parent, _, last = topic.rpartition("/")
    return parent if parent and last in _TRANSPORTS else topic


def _namespace(topic: str) -> tuple[str, ...]:
    """The camera's part of a topic. Words of the last name count where they tell cameras apart, as in /left_image."""
    *parents, last = _base(topic).strip("/").split("/")
    parents = [part.removesuffix("_raw") for part in parents]  # ZED has /left and /left_raw.
    own = "_".join(word for word in last.split("_") if not _IMAGE_WORDS.fullmatch(word))
    if not own and parents and _IMAGE_WORDS.fullmatch(parents[-1]) and not _STREAM.fullmatch(parents[-1]):
        parents.pop()
    return (*parents, own) if own else tuple(parents)


def _device(namespace: tuple[str, ...]) -> tuple[str, ...]:
    return namespace[:-1] if namespace and _STREAM.fullmatch(namespace[-1]) else namespace


def _has_word(text: str, pattern: str) -> bool:
    return any(re.fullmatch(pattern, word) for word in re.split(r"[/_]", text.lower()))


def _rank(topic: str, compressed: bool) -> tuple[bool, bool, bool, bool, str]:
    """Lower is better. An unrectified image keeps the lens's whole field of view."""
    last = _base(topic).rpartition("/")[2]
    return _has_word(last, _MONO), not _has_word(last, _COLOUR), compressed, "rect" in last, topic
