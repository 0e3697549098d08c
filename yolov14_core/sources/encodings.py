"""Uncompressed pixels in any of ROS's encodings. Each layout shrinks first and converts colour afterwards."""

import re
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from yolov14_core.errors import FrameError, suggest
from yolov14_core.picture import Image, Picture, Size, resize
from yolov14_core.sources.levels import WhiteLevel, to_8_bits
from yolov14_core.sources.limits import check_size

Bytes = NDArray[np.uint8]

_CHANNELS = {"mono": 1, "bgr": 3, "rgb": 3, "bgra": 4, "rgba": 4}
_ORDER_BY_CHANNELS = {1: "mono", 3: "bgr", 4: "bgra"}
_TO_BGR = {"mono": cv2.COLOR_GRAY2BGR, "rgb": cv2.COLOR_RGB2BGR, "bgra": cv2.COLOR_BGRA2BGR, "rgba": cv2.COLOR_RGBA2BGR}
# OpenCV names a mosaic after the second and third pixels of its second row.
BAYER = {
    "bayer_rggb": cv2.COLOR_BayerBG2BGR,
    "bayer_bggr": cv2.COLOR_BayerRG2BGR,
    "bayer_gbrg": cv2.COLOR_BayerGR2BGR,
    "bayer_grbg": cv2.COLOR_BayerGB2BGR,
}
# Which byte of a pixel is luma. OpenCV's own capture gives YUYV as two nameless channels.
_PACKED_LUMA = {"yuv422": 1, "uyvy": 1, "yuv422_yuy2": 0, "yuyv": 0, "8uc2": 0}
# Rows of chroma for each row of luma, in units of the luma's step.
_PLANAR_CHROMA = {"nv12": 0.5, "nv21": 0.5, "nv24": 2.0}
_NAMED = {f"{order}{bits}": (order, f"u{bits // 8}") for order in (*_CHANNELS, *BAYER) for bits in (8, 16)}
_GENERIC = re.compile(r"(8u|8s|16u|16s|32s|32f|64f)c([134]?)")
_GENERIC_TYPES = {"8u": "u1", "8s": "i1", "16u": "u2", "16s": "i2", "32s": "i4", "32f": "f4", "64f": "f8"}


def raw_picture(data: Bytes, encoding: str, size: Size, step: int, big_endian: bool, level: WhiteLevel) -> Picture:
    """Check an Image message's fields against each other, and view its data without a copy."""
    check_size(*size)
    width, height = size
    name = encoding.strip().lower()
    what = f"{width}×{height} {encoding} frame"
    if name in _PACKED_LUMA:
        if width % 2:
            raise FrameError(f"The {what} is malformed: its width must be even.")
        return PackedYuvPicture(_rows(data, height, 2 * width, step, what), _PACKED_LUMA[name])
    if name in _PLANAR_CHROMA:
        return _planar(data, name, size, step, what)
    if name in _NAMED:
        order, code = _NAMED[name]
    elif generic := _GENERIC.fullmatch(name):
        order, code = _ORDER_BY_CHANNELS[int(generic[2] or 1)], _GENERIC_TYPES[generic[1]]
    else:
        hint = suggest(name, [*_NAMED, *_PACKED_LUMA, *_PLANAR_CHROMA])
        raise FrameError(f"The frame has the unknown encoding {encoding[:40]!r}.{hint}")
    dtype, channels = np.dtype((">" if big_endian else "<") + code), _CHANNELS.get(order, 1)
    rows = _rows(data, height, width * channels * dtype.itemsize, step, what)
    strides = (rows.strides[0], channels * dtype.itemsize, dtype.itemsize)
    samples: NDArray[Any] = np.ndarray((height, width, channels), dtype, data, strides=strides)
    return SamplePicture(samples, order, level)


def _rows(data: Bytes, count: int, length: int, step: int, what: str) -> Bytes:
    """View `count` rows of `length` bytes that start `step` bytes apart."""
    if step < length:
        # Hand-written drivers leave the step at 0, or give it in pixels. The data's size shows what they meant.
        if step and len(data) != count * length:
            raise FrameError(f"The {what} is malformed: a row takes {length} bytes, but its step is {step}.")
        step = length
    if len(data) < step * (count - 1) + length:
        raise FrameError(f"The {what} is truncated: it has {len(data)} of {step * count} bytes.")
    if len(data) >= 1.25 * step * count + 4096:  # More than a buffer's alignment explains.
        raise FrameError(f"The {what} is malformed: it has {len(data)} bytes, where {step * count} are expected.")
    return np.ndarray((count, length), np.uint8, data, strides=(step, 1))


def _planar(data: Bytes, name: str, size: Size, step: int, what: str) -> Picture:
    width, height = size
    share = _PLANAR_CHROMA[name]
    if share < 1 and (width % 2 or height % 2):
        raise FrameError(f"The {what} is malformed: its width and height must be even.")
    if len(data) == step * height and step >= width * (1 + share):
        step = int(step / (1 + share))  # Some drivers keep size = step × height true by counting chroma in the step.
    rows = _rows(data, int(height * (1 + share)), width, step, what)
    step = rows.strides[0]
    shape, stride = ((height // 2, width // 2, 2), step) if share < 1 else ((height, width, 2), 2 * step)
    chroma: Bytes = np.ndarray(shape, np.uint8, data, offset=height * step, strides=(stride, 2, 1))
    return PlanarYuvPicture(rows[:height], chroma, v_first=name == "nv21")


class SamplePicture:
    """Height × width × channels samples of any number type: grey, colour or a Bayer mosaic."""

    def __init__(self, samples: NDArray[Any], order: str | None, level: WhiteLevel) -> None:
        self.size = (samples.shape[1], samples.shape[0])
        self._samples = samples
        self._order = order or _ORDER_BY_CHANNELS[samples.shape[2]]
        self._level = level
        if self._order in BAYER and min(self.size) < 3:
            raise FrameError(f"A Bayer mosaic of {self.size[0]}×{self.size[1]} pixels is too small to hold colour.")

    @cached_property
    def _readable(self) -> tuple[NDArray[Any], int]:
        """The samples in a type that OpenCV can resize, and their white level."""
        samples = self._samples
        if samples.dtype == np.uint8:
            return samples, 255
        samples = np.require(samples, samples.dtype.newbyteorder("="), "A")
        if samples.dtype.kind == "f":
            samples = np.nan_to_num(samples, posinf=0, neginf=0).clip(0, 65535)
        white = self._level.observe(samples, self._order)
        return (samples if samples.dtype == np.uint16 else samples.astype(np.float32)), white

    def bgr(self, size: Size | None = None) -> Image:
        samples, white = self._readable
        if self._order in BAYER:
            return _demosaic(samples, self._order, white, size or self.size)
        pixels = to_8_bits(resize(samples, size), white)
        return pixels if self._order == "bgr" else np.asarray(cv2.cvtColor(pixels, _TO_BGR[self._order]))


def _demosaic(mosaic: NDArray[Any], order: str, white: int, size: Size) -> Image:
    height, width = mosaic.shape[:2]
    if height % 2 or width % 2 or 3 * size[0] > width or 3 * size[1] > height:
        return resize(np.asarray(cv2.cvtColor(to_8_bits(mosaic, white), BAYER[order])), size)
    # Far below the sensor's resolution, each 2×2 cell is as good as one pixel, and nothing needs interpolating.
    halves = [resize(mosaic[row::2].reshape(height // 2, width // 2, 2), size) for row in (0, 1)]
    planes = [plane for half in halves for plane in cv2.split(to_8_bits(half, white))]
    cell = order[-4:]
    green = cv2.addWeighted(planes[cell.index("g")], 0.5, planes[cell.rindex("g")], 0.5, 0)
    return np.asarray(cv2.merge([planes[cell.index("b")], green, planes[cell.index("r")]]))


class PackedYuvPicture:
    """UYVY or YUYV: two bytes a pixel, with each pair of pixels sharing its chroma."""

    def __init__(self, rows: Bytes, luma: int) -> None:
        self.size = (rows.shape[1] // 2, rows.shape[0])
        self._rows = rows
        self._luma = luma

    def bgr(self, size: Size | None = None) -> Image:
        width, height = size or self.size
        pixels = self._rows.reshape(self.size[1], -1, 2)
        if width % 2 == 0 and 3 * width <= self.size[0]:  # Below that, converting first is quicker.
            # Resizing whole pixels is right for luma, and resizing whole pairs is right for chroma.
            pixels = resize(pixels, size)
            pairs = resize(self._rows.reshape(self.size[1], -1, 4), (width // 2, height))
            cv2.mixChannels([pairs.reshape(height, width, 2)], [pixels], [1 - self._luma] * 2)
        code = cv2.COLOR_YUV2BGR_UYVY if self._luma else cv2.COLOR_YUV2BGR_YUY2
        return resize(np.asarray(cv2.cvtColor(pixels, code)), size)


class PlanarYuvPicture:
    """NV12, NV21 or NV24: a plane of luma, and a plane of chroma pairs."""

    def __init__(self, luma: Bytes, chroma: Bytes, v_first: bool) -> None:
        self.size = (luma.shape[1], luma.shape[0])
        self._luma = luma
        self._chroma = chroma
        self._code = cv2.COLOR_YUV2BGR_NV21 if v_first else cv2.COLOR_YUV2BGR_NV12

    def bgr(self, size: Size | None = None) -> Image:
        width, height = size or self.size
        half = ((width + 1) // 2, (height + 1) // 2)
        # OpenCV 4.5 assumes that both planes have the same step, and every version wants even sides.
        luma = np.ascontiguousarray(resize(self._luma, (width, height)))
        if width % 2 or height % 2:
            luma = np.pad(luma, ((0, height % 2), (0, width % 2)), mode="edge")
        chroma = np.ascontiguousarray(resize(self._chroma, half))
        return np.ascontiguousarray(cv2.cvtColorTwoPlane(luma, chroma, self._code)[:height, :width])
