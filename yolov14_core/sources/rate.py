"""The `max_rate` setting."""

import math

_EARLY = 0.4
"""The share of a frame's time by which a frame may come early, so that jitter does not halve the rate."""


class RateLimit:
    """Thins one camera's frames to at most `max_rate` a second, evenly. None or 0 lets all through."""

    def __init__(self, max_rate: float | None, fps: float = 30.0) -> None:
        self._period = 1 / max_rate if max_rate else 0.0
        self._tick = 1 / fps
        self._stamp: float | None = None
        self._now = 0.0
        self._due = -math.inf

    def admits(self, stamp: float | None) -> bool:
        """Frames with no stamp, or the same stamp again, are taken to come at `fps`."""
        if stamp is None or self._stamp is None or stamp == self._stamp:
            self._now += self._tick
        elif stamp < self._stamp:  # A looped bag, or a restarted simulator.
            self._due = -math.inf
        else:
            self._now += stamp - self._stamp
        self._stamp = stamp
        late = self._now - self._due
        if late < -_EARLY * min(self._period, self._tick):
            return False
        self._due = (self._due if late < self._period else self._now) + self._period
        return True
