"""Image and CompressedImage messages as pictures. Any class with their fields will do: rclpy's, rosbags' or ROS 1's."""

import re
from typing import Any

import numpy as np

from yolov14_core.camera.transforms import seconds
from yolov14_core.errors import FrameError
from yolov14_core.picture import Picture
from yolov14_core.sources.compressed import CompressedPicture
from yolov14_core.sources.encodings import BAYER, raw_picture
from yolov14_core.sources.levels import WhiteLevel

VIDEO_ADVICE = "which is not supported: decode it to Image messages first"
_CODECS = {"H.264": r"264|avc", "H.265": r"265|hevc", "VP9": r"vp9", "AV1": r"av1"}
_VIDEO_STARTS = (b"\0\0\0\1", b"\0\0\1")
_COMPRESSED_ENCODINGS = ("jpeg", "jpg", "mjpeg", "mjpg", "png")


class NoPictureError(FrameError):
    """The message is sound, but holds something other than a picture. So will the rest of its topic."""


def picture_from_message(message: Any, level: WhiteLevel | None = None) -> Picture:
    """Check a message now, and leave its pixels for `bgr`.

    Give all of one camera's messages the same `level`, so that 16-bit frames keep a steady brightness.

    Raises:
        FrameError: if the frame is empty, truncated, too large or in an unknown format.
    """
    level = level or WhiteLevel()
    data = np.frombuffer(message.data, np.uint8)
    label = message.format if hasattr(message, "format") else message.encoding
    name = label.strip().lower()
    if not len(data):
        raise FrameError("The frame is empty: its message has no data.")
    if "compresseddepth" in name:
        raise NoPictureError(f"The frame is compressedDepth ({label[:40]!r}): it holds distances, not a picture.")
    for codec, pattern in _CODECS.items():
        if re.search(pattern, name):
            raise NoPictureError(f"The frame is {codec} video, {VIDEO_ADVICE}.")
    if not hasattr(message, "format") and name not in _COMPRESSED_ENCODINGS:
        size = (message.width, message.height)
        return raw_picture(data, label, size, message.step, bool(message.is_bigendian), level)
    if data[:4].tobytes().startswith(_VIDEO_STARTS):
        raise NoPictureError(f"The frame is H.264 or H.265 video, {VIDEO_ADVICE}.")
    return CompressedPicture(data.tobytes(), level, mosaic=next((order for order in BAYER if order in name), None))


def stamp_seconds(header: Any) -> float:
    return seconds(header.stamp)
