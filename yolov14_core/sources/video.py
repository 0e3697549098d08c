"""Video files, through OpenCV's FFmpeg."""

import logging
import re
import struct
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from yolov14_core.camera import Camera
from yolov14_core.errors import FrameError, InputError
from yolov14_core.frame import Frame
from yolov14_core.picture import ArrayPicture
from yolov14_core.sources.limits import check_size
from yolov14_core.sources.rate import RateLimit
from yolov14_core.sources.source import Clip, Source, thinned

logger = logging.getLogger(__name__)

_STREAM_SUFFIXES = (".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".ogv")
"""Containers that state no length, so that nothing can be missing from it."""
VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".3gp", ".lrv", ".avi", ".mkv", ".webm", ".wmv", ".flv", ".mxf", ".gif"),
    *_STREAM_SUFFIXES,
)
RAW_VIDEO_SUFFIXES = (".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg")
"""Streams with no container, and so with no times."""
_MOST_FAILURES_IN_A_ROW = 300
_MATROSKA_SEGMENT = re.compile(rb"\x1a\x45\xdf\xa3.{,80}?\x18\x53\x80\x67\x01(.{7})", re.DOTALL)


@contextmanager
def opencv_name(path: Path) -> Iterator[str]:
    """A name for OpenCV, which crashes on one that is not UTF-8, and takes what precedes a colon for a protocol."""
    name = str(path.absolute())
    if name.isprintable():
        yield name
        return
    with tempfile.TemporaryDirectory(prefix="yolov14-") as folder:
        link = Path(folder, f"video{path.suffix}")
        link.symlink_to(name)
        yield str(link)


def open_capture(path: Path) -> cv2.VideoCapture:
    with opencv_name(path) as name:
        return cv2.VideoCapture(name)


def _is_whole(path: Path) -> bool:
    """Whether a file has all the bytes that its container announces. OpenCV does not tell."""
    size = path.stat().st_size
    with path.open("rb") as file:
        start = file.read(128)
        if segment := _MATROSKA_SEGMENT.match(start):
            return segment.end() + int.from_bytes(segment[1], "big") <= size
        if start[4:8] != b"ftyp":
            return path.suffix.lower() in _STREAM_SUFFIXES
        position = 0
        while position < size:  # MP4's boxes.
            file.seek(position)
            length, long_length = struct.unpack(">I4xQ", file.read(16).ljust(16, b"\0"))
            if (length := long_length if length == 1 else length) < 8:
                return False
            position += length
        return position == size


class Video:
    """A video's frames, stamped with their seconds from its start."""

    def __init__(self, path: Path, camera: Camera) -> None:
        self._path, self._camera = path, camera
        self._problems: list[str] = []
        self._capture = open_capture(path)
        if not self._capture.isOpened():
            raise InputError(
                f"{path} cannot be opened as a video: it is damaged, it was cut off before its index was written, "
                f"or this OpenCV lacks its codec."
            )
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        try:
            check_size(
                *(int(self._capture.get(side)) for side in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT))
            )
        except FrameError as error:
            raise InputError(f"{path}: {error}") from None
        fps = self._capture.get(cv2.CAP_PROP_FPS)
        self._timed = path.suffix.lower() not in RAW_VIDEO_SUFFIXES and 0 < fps <= 1000
        self._fps = fps if self._timed else camera.settings.fps
        self._count = max(0, int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT))) if self._timed else 0

    def source(self) -> Source:
        total, fps = thinned(self._count, self._fps, self._camera.settings)
        clips = {str(self._path): Clip(self._path.stem, fps)}
        return Source(self._frames(), total or None, [self._path], clips, self._problems)

    def close(self) -> None:
        self._capture.release()

    def _frames(self) -> Iterator[Frame]:
        limit = RateLimit(self._camera.settings.max_rate, self._fps)
        done, failures, stamp = 0, 0, -1 / self._fps
        # FFmpeg fails in the same way on a damaged frame as at the end, so only trying again tells them apart.
        while failures < _MOST_FAILURES_IN_A_ROW:
            if not self._capture.grab():
                failures += 1
                continue
            stated = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000 if self._timed else stamp
            stamp = stated if stated > stamp else stamp + 1 / self._fps
            if failures:
                self._report(f"damaged frames before {stamp:.2f} s were skipped")
            done, failures = done + 1, 0
            if limit.admits(stamp):
                decoded, pixels = self._capture.retrieve()
                if decoded:
                    yield Frame(str(self._path), ArrayPicture(np.asarray(pixels)), round(stamp, 6), self._camera)
                else:
                    self._report(f"the frame at {stamp:.2f} s is damaged")
        if done and max(done, stamp * self._fps + 1) >= self._count - max(3, 0.02 * self._count):
            return  # Some containers only estimate the count from their length.
        place = f"after {done} of {self._count} frames, {max(0, stamp):.2f} s in"
        if done and _is_whole(self._path):
            logger.warning(
                "%s is whole, but its pictures end %s: it may be trimmed, or its sound may run on.", self._path, place
            )
        else:
            self._report(f"it is cut off {place}")

    def _report(self, clause: str) -> None:
        self._problems.append(f"{self._path}: {clause}.")
        logger.warning("%s", self._problems[-1])
