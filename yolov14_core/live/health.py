"""How one live camera is doing: its rates, latency and drops, and whether frames get lost on their way here."""

import statistics
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

WINDOW = 5.0
"""Seconds over which figures are taken, and after which a camera without frames counts as silent."""
_FEWEST = 4
_LOSS_WORTH_TELLING = 0.25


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
        # Each event is the time at which it happened, and a value.
        self._frames: deque[tuple[float, float]] = deque()
        self._infos: deque[tuple[float, None]] = deque()
        self._results: deque[tuple[float, tuple[float, float]]] = deque()
        self._errors: deque[tuple[float, str]] = deque(maxlen=1)

    def received(self, stamp: float) -> None:
        with self._lock:
            self._received += 1
            self._last_frame = self._clock()
            self._frames.append((self._last_frame, stamp))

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
                _loss([stamp for _, stamp in self._frames], len(self._infos)),
            )


def _rate(times: list[float], now: float) -> float:
    """Events a second. It falls as soon as the next one is overdue."""
    if len(times) < 2 or now <= times[0]:
        return len(times) / WINDOW
    return min((len(times) - 1) / max(times[-1] - times[0], 1e-9), len(times) / (now - times[0]))


def _median(values: list[float]) -> float | None:
    return statistics.median(values) if values else None


def _loss(stamps: list[float], infos: int) -> str | None:
    if infos - len(stamps) >= max(_FEWEST, _LOSS_WORTH_TELLING * infos):
        return f"{infos} CameraInfo messages arrived with {len(stamps)} images"
    gaps = [later - earlier for earlier, later in pairwise(stamps) if later > earlier]
    if len(gaps) <= _FEWEST:
        return None
    gaps.remove(max(gaps))  # It may be a pause.
    # The shortest gaps are the camera's period, and lost frames leave whole multiples of it. Jitter does not.
    period = _period(gaps)
    steps = [max(round(gap / period), 1) for gap in gaps]
    regular = sum(abs(gap / period - step) < 0.25 for gap, step in zip(gaps, steps, strict=True)) >= 0.8 * len(gaps)
    # A camera that halves its rate in the dark changes its step once. Loss changes it again and again.
    scattered = sum(one != other for one, other in pairwise(steps)) >= _FEWEST
    lost = sum(steps) - len(steps)
    if regular and scattered and lost >= _LOSS_WORTH_TELLING * sum(steps):
        return f"the stamps skip {lost} of {sum(steps)} frames"
    return None


def _period(gaps: list[float]) -> float:
    """Start from a short gap, and refine that with each longer one."""
    gaps = sorted(gaps)[len(gaps) // 40 :]
    total, steps = gaps[0], 1
    for gap in gaps[1:]:
        total, steps = total + gap, steps + max(round(gap * steps / total), 1)
    return total / steps
