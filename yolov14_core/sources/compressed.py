"""JPEG, PNG and the other compressed picture formats, from a message or a file."""

import io
import struct
from dataclasses import dataclass
from typing import IO, Any

import cv2
import numpy as np
import PIL.Image
from numpy.typing import NDArray

from yolov14_core.errors import FrameError
from yolov14_core.picture import Image, Size
from yolov14_core.sources.encodings import SamplePicture
from yolov14_core.sources.levels import WhiteLevel
from yolov14_core.sources.limits import LIMIT, check_size

_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP")
_SIGNATURES = {b"\xff\xd8": "JPEG", b"\x89P": "PNG"}
_END_MARKS = {"JPEG": b"\xff\xd9", "PNG": b"IEND"}
_REDUCED = {8: cv2.IMREAD_REDUCED_COLOR_8, 4: cv2.IMREAD_REDUCED_COLOR_4, 2: cv2.IMREAD_REDUCED_COLOR_2}
_WIDTH_TAG, _HEIGHT_TAG, _ORIENTATION_TAG = 0x100, 0x101, 0x112


@dataclass(frozen=True)
class Header:
    """What is known about a compressed picture without decompressing it."""

    format: str
    size: Size
    """Before `orientation` is applied."""
    orientation: int
    """As in EXIF: 1 is upright."""
    length: int
    """Bytes before the pixels. They may hold a whole thumbnail."""


def read_header(file: IO[bytes]) -> Header:
    """Read with Pillow, because OpenCV cannot tell a picture's size without decoding it."""
    start = file.read(2)
    if not start:
        raise FrameError("The picture is empty: it has no data.")
    file.seek(0)
    try:
        opened = PIL.Image.open(file, formats=_FORMATS)
    except PIL.Image.DecompressionBombError:
        raise FrameError(f"The frame is too large: {LIMIT}.") from None
    except (OSError, ValueError):
        if start in _SIGNATURES:
            raise FrameError(f"The {_SIGNATURES[start]} is truncated or damaged: its header cannot be read.") from None
        raise FrameError(f"The data is in no known picture format ({', '.join(_FORMATS)}).") from None
    check_size(*opened.size)
    name = "JPEG" if opened.format == "MPO" else str(opened.format)  # Drones and phones append previews.
    size = opened.size
    if tags := getattr(opened, "tag_v2", None):  # OpenCV always turns a TIFF upright, and only recent Pillows do.
        width, height = tags[_WIDTH_TAG], tags[_HEIGHT_TAG]
        size = (height, width) if tags.get(_ORIENTATION_TAG) in range(5, 9) else (width, height)
    return Header(name, size, _orientation(opened.info.get("exif")), file.tell())


def _orientation(exif: bytes | None) -> int:
    if not exif:
        return 1
    tags = PIL.Image.Exif()
    try:
        tags.load(exif)
        orientation = tags.get(_ORIENTATION_TAG, 1)
    except (SyntaxError, OSError, ValueError, struct.error):
        return 1
    return int(orientation) if orientation in range(1, 9) else 1


class CompressedPicture:
    """Compressed bytes, decoded as they are stored: EXIF rotation is not applied."""

    def __init__(self, data: bytes, level: WhiteLevel, mosaic: str | None = None) -> None:
        """`mosaic` is the Bayer order that a single-channel picture holds, if any."""
        self.header = read_header(io.BytesIO(data))
        self.size = self.header.size
        # libjpeg would paint the missing part grey and report success.
        mark = _END_MARKS.get(self.header.format)
        if mark and data.rfind(mark, self.header.length) < 0:
            raise FrameError(
                f"The {self.header.format} is truncated: it stops after {len(data)} bytes, with no end mark."
            )
        self._data = np.frombuffer(data, np.uint8)
        self._level = level
        self._mosaic = mosaic

    def bgr(self, size: Size | None = None) -> Image:
        factor = self._reduction(size or self.size)
        samples = self._decode(_REDUCED.get(factor, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH))
        if samples is None or (samples.shape[1] * factor, samples.shape[0] * factor) != self.size:
            raise FrameError(f"The {self.header.format} is truncated or damaged: it cannot be decoded.")
        samples = np.atleast_3d(samples)
        return SamplePicture(samples, self._mosaic if samples.shape[2] == 1 else None, self._level).bgr(size)

    def _reduction(self, wanted: Size) -> int:
        """How much libjpeg may shrink. The factor must divide both sides, or the picture would shift."""
        if self.header.format != "JPEG" or self._mosaic:
            return 1
        sides = list(zip(self.size, wanted, strict=True))
        return next((n for n in _REDUCED if all(has % n == 0 and has // n >= needs for has, needs in sides)), 1)

    def _decode(self, flags: int) -> NDArray[Any] | None:
        try:
            return cv2.imdecode(self._data, flags | cv2.IMREAD_IGNORE_ORIENTATION)
        except cv2.error:
            return None
