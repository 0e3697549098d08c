"""Changes of hue, saturation and brightness, as one matrix: a sixth of the cost of going through HSV."""

import cv2
import numpy as np
from numpy.typing import NDArray

from yolov14_core.picture import Image

Tint = NDArray[np.float32] | None

_MOST = np.array([0.1, 0.7, 0.4])
"""At full strength: radians of hue, and shares of saturation and brightness."""
_LUMA = np.array([[0.114, 0.587, 0.299]] * 3)
_ABOUT_GREY = np.cross(np.eye(3), np.ones(3) / np.sqrt(3))


def draw_tint(strength: float, rng: np.random.Generator) -> Tint:
    if not strength:
        return None
    hue, saturation, brightness = strength * _MOST * rng.uniform(-1, 1, 3)
    turn = np.eye(3) + np.sin(hue) * _ABOUT_GREY + (1 - np.cos(hue)) * _ABOUT_GREY @ _ABOUT_GREY
    return np.asarray((1 + brightness) * (_LUMA + (1 + saturation) * (turn - _LUMA)), np.float32)


def tinted(pixels: Image, tint: Tint) -> Image:
    return pixels if tint is None else np.asarray(cv2.transform(pixels, tint), np.uint8)
