"""Picture files, and folders of them."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from yolov14_core.errors import FrameError, InputError
from yolov14_core.files import read_whole
from yolov14_core.picture import Image, Size
from yolov14_core.sources.compressed import CompressedPicture, Header, read_header
from yolov14_core.sources.levels import WhiteLevel
from yolov14_core.sources.limits import MOST_MIB

PICTURE_SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm", ".pnm")
# EXIF orientations from 5 up are transposed first. These are the cv2.flip codes that follow.
_FLIPS = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}


class FilePicture:
    """A picture file, turned as its EXIF data says. Nothing is read until it is needed, and no pixels are kept.

    `size` reads only the header. Both `size` and `bgr` raise a FrameError that names the file.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)

    @cached_property
    def _header(self) -> Header:
        with self._named_errors():
            if self.path.exists() and not self.path.is_file():  # A pipe would block for good.
                raise FrameError("It is not an ordinary file.")
            with self.path.open("rb") as file:
                return read_header(file)

    @property
    def size(self) -> Size:
        return self._turned(self._header.size)

    @property
    def orientation(self) -> int:
        """The EXIF orientation that `size` and `bgr` apply, from 1 (none) to 8."""
        return self._header.orientation

    def bgr(self, size: Size | None = None) -> Image:
        stored_size = self._turned(size or self.size)
        with self._named_errors():
            pixels = CompressedPicture(read_whole(self.path, MOST_MIB), WhiteLevel()).bgr(stored_size)
        return as_shown(pixels, self.orientation)

    def _turned(self, size: Size) -> Size:
        return (size[1], size[0]) if self.orientation >= 5 else size

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except FrameError as error:
            raise FrameError(f"{self.path}: {error}") from None
        except OSError as error:
            raise FrameError(f"{self.path}: {error.strerror}.") from None


def as_shown(pixels: Image, orientation: int) -> Image:
    """Turn stored pixels as their EXIF orientation says."""
    if orientation >= 5:
        pixels = np.asarray(cv2.transpose(pixels))
    flip = _FLIPS.get(orientation)
    return pixels if flip is None else np.asarray(cv2.flip(pixels, flip))


def is_picture(path: Path) -> bool:
    """Go by the name. Hidden files, such as the ._ copies that macOS leaves, are no pictures."""
    return path.suffix.lower() in PICTURE_SUFFIXES and not path.name.startswith(".")


def by_name(path: Path) -> tuple[list[int | str], str]:
    """A sort key under which frame2 comes before frame10."""
    parts = re.split(r"([0-9]+)", path.name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name


def list_pictures(folder: Path) -> list[Path]:
    """The pictures directly in a folder, by name."""
    try:
        return sorted((path for path in folder.iterdir() if is_picture(path) and not path.is_dir()), key=by_name)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}.") from None
