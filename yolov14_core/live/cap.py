"""The `max_rate` setting on a live camera."""

from yolov14_core.sources.rate import RateLimit


class LiveCap:
    """Goes by the stamps, so that it picks the same frames as in a bag.

    Where they stand still or go back, as under a coarse simulated clock, it goes by the frames' arrival.
    """

    def __init__(self, max_rate: float | None) -> None:
        self.refused = 0
        self._limit = RateLimit(max_rate)
        self._now = 0.0
        self._mark: tuple[float, float] | None = None
        """The last new stamp, and `_now` when it came."""
        self._arrival = 0.0

    def admits(self, stamp: float, arrival: float) -> bool:
        if self._mark:
            last, then = self._mark
            self._now = max(self._now, then + stamp - last) if stamp > last else self._now + arrival - self._arrival
        if not self._mark or stamp != self._mark[0]:
            self._mark = stamp, self._now
        self._arrival = arrival
        admitted = self._limit.admits(self._now)
        self.refused += not admitted
        return admitted
