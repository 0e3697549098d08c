"""What every container format yields, and how the pieces of a recording are put in order."""

import heapq
import os
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple, Protocol

_MOST_OPEN = 32
_BLOCK = 4096


@dataclass(frozen=True)
class Channel:
    topic: str
    type: str
    """In ROS 2's spelling, such as sensor_msgs/msg/Image."""
    encoding: str
    """'cdr' or 'ros1'."""
    definition: str = field(default="", repr=False)
    """The text of the message's definition. Humble's sqlite3 bags have none."""


class Record(NamedTuple):
    channel: Channel
    time: int
    """When it was recorded, in nanoseconds."""
    data: bytes | memoryview


class DamageError(Exception):
    """A file cannot be read from here on. The message is a clause that says why."""


class Container(Protocol):
    """One file of a recording. Opening it finds what it holds."""

    counts: Counter[Channel]
    start: int
    damage: str | None
    """Where it is cut off, as a clause."""

    def records(self, path: Path, topics: Collection[str], report: Callable[[str], None]) -> Iterator[Record]:
        """Yield these topics' records by time. Damage that only shows now goes to `report`."""
        ...


def ros2_type(name: str) -> str:
    package, _, rest = name.partition("/")
    return name if "/" in rest or not rest else f"{package}/msg/{rest}"


def stopping_place(count: int, start: int, end: int) -> str:
    if not count:
        return "before its first message"
    return f"after {count} messages, {(end - start) / 1e9:.3f} s in, at time {end / 1e9:.3f}"


def written_size(file: BinaryIO) -> int:
    """After a power loss, a file may end in blocks of zeros that were never written. They are no part of a frame."""
    size, written = file.seek(0, os.SEEK_END), 0
    for start in reversed(range(0, size, _BLOCK)):
        file.seek(start)
        if block := file.read(_BLOCK).rstrip(b"\0"):
            written = start + len(block)
            break
    return written if size - written >= _BLOCK else size


def merge_by_time(pieces: Iterable[tuple[int, Iterator[Record]]]) -> Iterator[Record]:
    """Merge lazy, ordered pieces, given with their start times. A piece is first read when its time has come.

    Only so many are open at once: where more overlap, flat memory counts for more than a perfect order.
    """
    waiting = deque(enumerate(sorted(pieces, key=lambda piece: piece[0])))
    heap: list[tuple[int, int, Record, Iterator[Record]]] = []
    while waiting or heap:
        if waiting and (not heap or (waiting[0][1][0] < heap[0][0] and len(heap) < _MOST_OPEN)):
            order, (_, piece) = waiting.popleft()
        else:
            _, order, due, piece = heapq.heappop(heap)
            yield due
        if (record := next(piece, None)) is not None:
            heapq.heappush(heap, (record.time, order, record, piece))
