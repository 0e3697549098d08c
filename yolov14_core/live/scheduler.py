"""Shares one detector among live cameras: in turn, newest frame first, with the network never left waiting."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Protocol

from yolov14_core.detections import Detections
from yolov14_core.detector import Detector
from yolov14_core.frame import Frame
from yolov14_core.live.transport import give_back_memory

# Beside those in the network, one thread decodes and one publishes.
_SPARE_WORKERS = 2


class Client(Protocol):
    """One camera. The scheduler calls it from its own threads."""

    def frame(self, message: Any) -> Frame: ...

    def deliver(self, message: Any, frame: Frame, found: Detections) -> None:
        """Called for one message at a time, in the order in which they were offered."""

    def fail(self, message: Any, error: Exception) -> None: ...


@dataclass(eq=False)
class Slot:
    """A camera's place in the queue, with room for one message."""

    client: Client
    message: Any = None
    skipped: int = 0
    """Messages that a newer one replaced."""
    in_progress: int = 0
    compiling: bool = False
    reason: str = ""
    """Why the last frame had its view."""
    prepare_time: float = 0.0
    infer_time: float = 0.0
    last_done: threading.Event | None = field(default=None, repr=False)


@dataclass(eq=False)
class _Turn:
    """One message on its way, and when it is expected to be in the network."""

    slot: Slot
    message: Any
    start: float
    end: float
    after: threading.Event | None
    done: threading.Event = field(default_factory=threading.Event)


class Scheduler:
    """A frame is taken only when the network will be free by the time it is decoded, so it never waits in a queue."""

    def __init__(self, detector: Detector) -> None:
        lock = threading.RLock()
        # A change wakes one idle worker, which wakes the next if it leaves work. More would only fight for the GIL.
        self._changed, self._stream_freed = threading.Condition(lock), threading.Condition(lock)
        self._slots: list[Slot] = []  # The one that has waited longest comes first.
        self._booked: set[_Turn] = set()
        self._running = 0
        self._workers: list[threading.Thread] = []
        self._closed = False
        self.use(detector)

    def use(self, detector: Detector) -> None:
        """Serve the next frames with this detector."""
        with self._changed:
            self._detector = detector
            self._stream_freed.notify_all()
            while len(self._workers) < detector.streams + _SPARE_WORKERS:
                self._workers.append(_start(self._work))

    def add(self, client: Client) -> Slot:
        slot = Slot(client)
        with self._changed:
            self._slots.insert(0, slot)
        return slot

    def remove(self, slot: Slot) -> None:
        with self._changed:
            self._slots.remove(slot)

    def offer(self, slot: Slot, message: Any) -> None:
        """Never blocks. The message replaces one that is still waiting."""
        with self._changed:
            replaced, slot.message = slot.message, message
            if replaced is None:
                self._changed.notify()
            else:
                slot.skipped += 1

    def close(self, timeout: float = 0.5) -> None:
        """Stop, and wait that long for frames in progress. A compilation is left to end by itself."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        deadline = time.monotonic() + timeout
        for worker in self._workers:
            worker.join(max(deadline - time.monotonic(), 0))

    def _work(self) -> None:
        while turn := self._take():
            try:
                self._serve(turn, self._detector)
            except Exception as error:
                turn.slot.client.fail(turn.message, error)
            finally:
                self._unbook(turn)
                if turn.after:
                    turn.after.wait()
                turn.done.set()
                with self._changed:
                    turn.slot.in_progress -= 1
                del turn  # An idle worker must not keep a frame alive.

    def _take(self) -> _Turn | None:
        with self._changed:
            while not self._closed:
                slot = next(filter(self._is_ready, self._slots), None)
                if slot is None:
                    self._changed.wait()
                    continue
                start = time.monotonic() + slot.prepare_time
                ends = [turn.end for turn in self._booked if turn.start <= start < turn.end]
                if len(ends) >= self._detector.streams:
                    self._changed.wait(min(min(ends) - start, 1.0))
                    continue
                turn = _Turn(slot, slot.message, start, start + slot.infer_time, slot.last_done)
                slot.message, slot.last_done = None, turn.done
                slot.in_progress += 1
                self._booked.add(turn)
                self._slots.remove(slot)
                self._slots.append(slot)
                if any(map(self._is_ready, self._slots)):
                    self._changed.notify()
                return turn
        return None

    def _is_ready(self, slot: Slot) -> bool:
        """A camera whose frames are slow to decode must leave a thread for the others."""
        share = len(self._workers) - (len(self._slots) > 1)
        return slot.message is not None and not slot.compiling and slot.in_progress < share

    def _serve(self, turn: _Turn, detector: Detector) -> None:
        slot, began = turn.slot, time.monotonic()
        frame = slot.client.frame(turn.message)
        job = detector.prepare(frame.picture, frame.camera, frame.gravity)
        slot.reason = job.plan.reason
        if not detector.is_compiled(job):
            self._compile(turn, lambda: detector.compile(job))
            return
        slot.prepare_time = _follow(slot.prepare_time, time.monotonic() - began)
        with self._network(turn):
            detector.infer(job)
        found = detector.finish(job)
        if turn.after:
            turn.after.wait()
        if not self._closed:
            slot.client.deliver(turn.message, frame, found)

    @contextmanager
    def _network(self, turn: _Turn) -> Iterator[None]:
        with self._changed:
            turn.start, turn.end = time.monotonic(), math.inf
            self._stream_freed.wait_for(lambda: self._running < self._detector.streams)
            self._running += 1
            began = time.monotonic()
            turn.end = began + turn.slot.infer_time
            self._changed.notify()
        try:
            yield
            turn.slot.infer_time = _follow(turn.slot.infer_time, time.monotonic() - began)
        finally:
            with self._changed:
                self._running -= 1
                self._stream_freed.notify()
                self._unbook(turn)

    def _unbook(self, turn: _Turn) -> None:
        with self._changed:
            if turn in self._booked:
                self._booked.remove(turn)
                self._changed.notify()

    def _compile(self, turn: _Turn, compile_job: Callable[[], None]) -> None:
        """Set the camera aside for the seconds that this takes, then serve its newest frame."""
        slot = turn.slot

        def run() -> None:
            try:
                compile_job()
            except Exception as error:
                slot.client.fail(turn.message, error)
                with self._changed:
                    if slot.message is turn.message:
                        slot.message = None
            with self._changed:
                slot.compiling = False
                self._changed.notify()
            give_back_memory()

        with self._changed:
            if slot.message is None and slot.last_done is turn.done:
                slot.message = turn.message
            else:
                slot.skipped += 1
            if not slot.compiling:
                slot.compiling = True
                _start(run)


def _follow(estimate: float, seconds: float) -> float:
    """A running estimate that one slow frame barely moves."""
    return min(seconds, 1.1 * estimate) if estimate else seconds


def _start(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, name="yolov14", daemon=True)
    thread.start()
    return thread
