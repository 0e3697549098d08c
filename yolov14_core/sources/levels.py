"""Which value is white, in samples that are wider than 8 bits."""

import threading
from collections import deque
from collections.abc import Hashable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

_INTEGER_WHITES = tuple(2**bits - 1 for bits in (10, 12, 14, 16))
_RECENT_FRAMES = 100
_FRAMES_TO_CONFIRM = 3
_NEARLY_BLACK = 1 / 8


class WhiteLevel:
    """One camera's white level, learned from its frames.

    No message says whether 16-bit samples hold 10, 12, 14 or 16 bits, and a dark frame looks like one with fewer. So
    the level is the highest that the camera has needed, which keeps the brightness steady. So that a corrupt frame or a
    change of mode cannot darken a camera for good, a level that no recent frame has needed is forgotten if only a stray
    frame needed it, or if it leaves all the recent ones nearly black.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._layout: Hashable = None
        self._recent: deque[int] = deque(maxlen=_RECENT_FRAMES)
        self._confirmed = 0

    def observe(self, samples: NDArray[Any], order: str) -> int:
        """Take one more frame into account, and return the level to show it with."""
        needed = _needed(samples)
        with self._lock:
            if (layout := (samples.dtype, samples.shape, order)) != self._layout:
                self._layout, self._confirmed = layout, 0
                self._recent.clear()
            self._recent.append(needed)
            if len(self._recent) == _RECENT_FRAMES and _NEARLY_BLACK * self._confirmed > max(self._recent):
                self._confirmed = 0
            if self._recent.count(needed) >= _FRAMES_TO_CONFIRM:
                self._confirmed = max(self._confirmed, needed)
            return max(self._confirmed, *self._recent)


def _needed(samples: NDArray[Any]) -> int:
    if samples.dtype == np.int8:
        return 127
    if samples.shape[2:] == (4,):
        samples = samples[::4, ::4, :3]  # Alpha is often all ones, whatever the colours hold.
    peak = float(samples.max())
    if samples.dtype.kind == "f" and peak < 2:  # Filters overshoot a white of 1.
        return 1
    whites = _INTEGER_WHITES if samples.dtype == np.uint16 else (255, *_INTEGER_WHITES)
    return next((white for white in whites if peak <= white), whites[-1])


def to_8_bits(samples: NDArray[Any], white: int) -> NDArray[np.uint8]:
    if samples.dtype == np.uint8:
        return samples
    if samples.dtype != np.uint16:
        samples = np.maximum(samples, 0)
    return np.asarray(cv2.convertScaleAbs(samples, alpha=255 / white))
