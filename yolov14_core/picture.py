"""A frame's pixels, decoded only when they are asked for and only at the size asked for."""

from typing import Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from yolov14_core.errors import FrameError
from yolov14_core.sources.limits import check_size

Image = NDArray[np.uint8]
"""Height × width × 3, in BGR order."""

Size = tuple[int, int]
"""Width and height, in pixels."""


class Picture(Protocol):
    """Pixels in any encoding. Knowing the wanted size lets a decoder shrink first and convert colour afterwards."""

    @property
    def size(self) -> Size: ...

    def bgr(self, size: Size | None = None) -> Image:
        """Decode, at the full size or resized to `size`. Never write to the result: it may be the source's memory.

        Raises:
            FrameError: if the data is damaged.
        """
        ...


def resize(pixels: Image, size: Size | None) -> Image:
    """Resize with the interpolation that the network was trained on."""
    if size is None or size == (pixels.shape[1], pixels.shape[0]):
        return pixels
    if pixels.shape[:2] == (1, 1):  # OpenCV 4.5 cannot take a lone colour pixel.
        return pixels.repeat(size[1], axis=0).repeat(size[0], axis=1)
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR))


class ArrayPicture:
    """An 8-bit grey, BGR or BGRA array."""

    def __init__(self, pixels: Image) -> None:
        if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in ((), (1,), (3,), (4,)):
            raise FrameError(
                f"An image must be uint8, height × width × 3 in BGR order (or grey, or BGRA); "
                f"this one is {pixels.dtype} with shape {pixels.shape}."
            )
        self._pixels = pixels
        self.size = (pixels.shape[1], pixels.shape[0])
        check_size(*self.size)

    def bgr(self, size: Size | None = None) -> Image:
        pixels = resize(self._pixels, size)
        if pixels.shape[2:] == (3,):
            return pixels
        return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGRA2BGR if pixels.shape[2:] == (4,) else cv2.COLOR_GRAY2BGR))


def as_picture(image: Image | Picture) -> Picture:
    if isinstance(image, np.ndarray):
        return ArrayPicture(image)
    if not hasattr(image, "bgr"):
        hint = " cv2.imread returns None for a file that it cannot read." if image is None else ""
        raise FrameError(f"An image must be a NumPy array, not {type(image).__name__}.{hint}")
    return image


class DecodedOnce:
    """Keeps a picture's largest decoding, for the steps of one frame that each ask for its pixels."""

    def __init__(self, picture: Picture) -> None:
        self._picture, self.size = picture, picture.size
        self._largest: Image | None = None

    def bgr(self, size: Size | None = None) -> Image:
        width, height = size or self.size
        if self._largest is None or self._largest.shape[0] < height or self._largest.shape[1] < width:
            pixels = self._picture.bgr(size)
            if width <= self.size[0] and height <= self.size[1]:
                self._largest = pixels
            return pixels
        return resize(self._largest, (width, height))
