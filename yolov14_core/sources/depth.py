"""Depth images from Image and CompressedImage messages."""

import io
import struct
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from yolov14_core.errors import FrameError
from yolov14_core.sources.compressed import read_header

_TYPES = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4"}
_PNG = b"\x89PNG"
_CONFIG = struct.Struct("<iff")
"""What compressed_depth_image_transport puts before its PNG: a format, and how it quantised inverse depth."""


def depth_from_message(message: Any) -> NDArray[Any]:
    """uint16 millimetres or float32 metres. A raw image is not copied.

    Raises:
        FrameError: if the message holds no depth.
    """
    data = np.frombuffer(message.data, np.uint8)
    if hasattr(message, "format"):
        return _decompress(data.tobytes(), message.format)
    if (kind := _TYPES.get(message.encoding.strip().lower())) is None:
        raise FrameError(f"Its encoding is {message.encoding[:40]!r}, not 16UC1 or 32FC1.")
    sample = np.dtype((">" if message.is_bigendian else "<") + kind)
    rows, length = message.height, message.width * sample.itemsize
    step = message.step or length
    if not (rows and length) or step < length or len(data) < (rows - 1) * step + length:
        raise FrameError(f"It is empty or truncated: {len(data)} bytes for {message.width}×{rows}, step {step}.")
    return np.ndarray((rows, message.width), sample, data.data, strides=(step, sample.itemsize))


def _decompress(data: bytes, label: str) -> NDArray[Any]:
    start = data.find(_PNG, 0, _CONFIG.size + len(_PNG))
    if start < 0:
        raise FrameError(f"Its format is {label[:40]!r}; of compressed depth, only PNG is read.")
    read_header(io.BytesIO(data[start:]))  # Refuses an image that is too large.
    samples = cv2.imdecode(np.frombuffer(data, np.uint8, offset=start), cv2.IMREAD_UNCHANGED)
    if samples is None or samples.dtype != np.uint16 or samples.ndim != 2:
        raise FrameError("Its PNG is damaged, or is not one channel of 16 bits.")
    if start < _CONFIG.size or "32fc1" not in label.lower():
        return samples
    _, scale, offset = _CONFIG.unpack_from(data)
    with np.errstate(all="ignore"):
        return np.where(samples > 0, scale / (samples.astype(np.float32) - offset), np.float32("nan"))
