"""How one live camera is doing: its rates, latency and drops, and whether frames get lost on their way here."""

import statistics
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from yolov14_core.live.loss import missing_images, skipped_stamps

WINDOW = 5.0
"""Seconds over which figures are taken, and after which a camera without frames counts as silent."""
_KEPT_STAMPS = 64


@dataclass(frozen=True)
class Report:
    """Totals since the start; the rest is over the last `WINDOW` seconds."""

    received: int
    published: int
    broken: int
    input_rate: float
    output_rate: float
    latency: float | None
    """Median seconds from a frame's stamp to its detections, where the stamps are on our clock."""
    processing: float | None
    """Median seconds from a frame's arrival to its detections."""
    silence: float
    """Seconds since the last frame."""
    error: str | None
    """Why the last broken frame was dropped."""
    loss: str | None
    """The evidence that frames were sent and did not arrive."""


class Health:
    """Thread-safe."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._last_frame = clock()
        self._received = self._published = self._broken = 0
        self._stamps: deque[float] = deque(maxlen=_KEPT_STAMPS)
        # Each event is the time at which it happened, and a value.
        self._frames: deque[tuple[float, None]] = deque()
        self._infos: deque[tuple[float, None]] = deque()
        self._results: deque[tuple[float, tuple[float, float]]] = deque()
        self._errors: deque[tuple[float, str]] = deque(maxlen=1)

    def received(self, stamp: float) -> None:
        with self._lock:
            self._received += 1
            self._last_frame = self._clock()
            self._frames.append((self._last_frame, None))
            self._stamps.append(stamp)

    def received_info(self) -> None:
        with self._lock:
            self._infos.append((self._clock(), None))

    def published(self, latency: float, processing: float) -> None:
        with self._lock:
            self._published += 1
            self._results.append((self._clock(), (latency, processing)))

    def broken(self, error: str) -> int:
        """Returns how many frames have been broken."""
        with self._lock:
            self._broken += 1
            self._errors.append((self._clock(), error))
            return self._broken

    def report(self) -> Report:
        with self._lock:
            now = self._clock()
            for events in (self._frames, self._infos, self._results, self._errors):
                while events and events[0][0] < now - WINDOW:
                    events.popleft()
            # Stamps of zero, or from a sensor's own clock, say nothing about latency.
            latencies = [latency for _, (latency, _) in self._results if 0 <= latency < 60]
            return Report(
                self._received,
                self._published,
                self._broken,
                _rate([at for at, _ in self._frames], now),
                _rate([at for at, _ in self._results], now),
                _median(latencies),
                _median([processing for _, (_, processing) in self._results]),
                now - self._last_frame,
                self._errors[0][1] if self._errors else None,
                missing_images(len(self._frames), len(self._infos)) or skipped_stamps(self._stamps),
            )


def _rate(times: list[float], now: float) -> float:
    """Events a second. It falls as soon as the next one is overdue."""
    if len(times) < 2 or now <= times[0]:
        return len(times) / WINDOW
    return min((len(times) - 1) / max(times[-1] - times[0], 1e-9), len(times) / (now - times[0]))


def _median(values: list[float]) -> float | None:
    return statistics.median(values) if values else None
