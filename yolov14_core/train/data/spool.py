"""Frames of a bag or a video, kept on disk so that they can be read in any order."""

import os
import tempfile
import threading
import weakref
from dataclasses import dataclass

import cv2

from yolov14_core.errors import InputError
from yolov14_core.picture import ArrayPicture, Image, Picture, Size
from yolov14_core.sources.compressed import CompressedPicture
from yolov14_core.sources.files import FilePicture
from yolov14_core.sources.levels import WhiteLevel

_QUALITY = 97


class Spool:
    """A file with no name, which goes with the process however that ends."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def keep(self, picture: Picture) -> Picture:
        """A picture that can be decoded at any time, and holds no pixels that it did not hold already."""
        return picture if isinstance(picture, (FilePicture, SpooledPicture, ArrayPicture)) else self.add(picture.bgr())

    def add(self, pixels: Image) -> "SpooledPicture":
        data = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[1].tobytes()
        with self._lock:
            try:
                start = self._file.tell()
                self._file.write(data)
                self._file.flush()
            except OSError as error:
                raise InputError(
                    f"Frames cannot be kept in {tempfile.gettempdir()}: {error.strerror}. TMPDIR names another folder."
                ) from None
        return SpooledPicture(self, start, len(data), (pixels.shape[1], pixels.shape[0]))

    def read(self, start: int, length: int) -> bytes:
        return os.pread(self._file.fileno(), length, start)


@dataclass(frozen=True, eq=False)
class SpooledPicture:
    spool: Spool
    start: int
    length: int
    size: Size

    def jpeg(self) -> bytes:
        return self.spool.read(self.start, self.length)

    def bgr(self, size: Size | None = None) -> Image:
        return CompressedPicture(self.jpeg(), WhiteLevel()).bgr(size)
