"""Recent samples of a direction, a rotation or a place, looked up by stamp."""

import bisect
import math

from yolov14_core.camera.distortion import Array

STALE_AFTER = 0.5
"""Seconds between an image and the nearest attitude, beyond which the mount is the better guess."""
_KEPT_SECONDS = 10.0
_MOST_SAMPLES = 20_000


class Unknown(Exception):
    """Why there is no value for a stamp, as a clause."""


def unit(vector: Array) -> Array:
    length = math.hypot(*vector.tolist())
    if not 1e-6 < length < math.inf:
        raise Unknown("its orientation is zero or not a number")
    return vector / length


class History:
    """Vectors over the last few seconds. Those of four numbers are quaternions."""

    def __init__(self, stale_after: float = STALE_AFTER) -> None:
        self._stale_after = stale_after
        self._stamps: list[float] = []
        self._values: list[Array] = []

    def add(self, stamp: float, value: Array, smoothing: float = 0.0) -> None:
        """Insert a sample, blended with the one before if `smoothing`, a time constant in seconds, is given."""
        index = bisect.bisect_right(self._stamps, stamp)
        if self._stamps and stamp < self._stamps[-1] - STALE_AFTER:  # A looped bag, or a restarted simulator.
            del self._stamps[index:], self._values[index:]
        if smoothing and index:
            kept = math.exp((self._stamps[index - 1] - stamp) / smoothing)
            value = kept * self._values[index - 1] + (1 - kept) * value
        self._stamps.insert(index, stamp)
        self._values.insert(index, value)
        old = max(bisect.bisect_left(self._stamps, stamp - _KEPT_SECONDS), len(self._stamps) - _MOST_SAMPLES)
        del self._stamps[:old], self._values[:old]

    def at(self, stamp: float) -> Array:
        """Interpolate between the samples on either side, or hold the only one that is near enough."""
        if not self._stamps:
            raise Unknown("nothing has come from it")
        after = bisect.bisect_left(self._stamps, stamp)
        near = [index for index in (after - 1, after) if 0 <= index < len(self._stamps)]
        fresh = [index for index in near if abs(self._stamps[index] - stamp) <= self._stale_after]
        if not fresh:
            gap = min((stamp - self._stamps[index] for index in near), key=abs)
            raise Unknown(f"it is stale, {abs(gap):.1f} s {'before' if gap > 0 else 'after'} the image's stamp")
        start, end = self._stamps[fresh[0]], self._stamps[fresh[-1]]
        first, last = self._values[fresh[0]], self._values[fresh[-1]]
        if len(last) == 4 and first @ last < 0:  # q and -q are the same rotation.
            last = -last
        return first + (last - first) * ((stamp - start) / (end - start) if end > start else 0.0)

    def drift(self, stamp: float) -> float:
        """How far the value will have moved on from the last sample by this stamp, if it keeps its rate."""
        before = bisect.bisect_left(self._stamps, self._stamps[-1]) - 1 if self._stamps else -1
        if before < 0 or self.reaches(stamp):
            return 0.0
        first, last = self._values[before], self._values[-1]
        step = last + first if len(last) == 4 and first @ last < 0 else last - first
        return math.hypot(*step.tolist()) * (stamp - self._stamps[-1]) / (self._stamps[-1] - self._stamps[before])

    def reaches(self, stamp: float) -> bool:
        """Whether a sample from this stamp or later has come."""
        return bool(self._stamps) and self._stamps[-1] >= stamp
