"""What MCAP and ROS 1 files share: a run of chunks, and an index at the end that a power loss leaves out."""

import struct
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from yolov14_core.progress import progress
from yolov14_core.sources.bags.compression import check_length
from yolov14_core.sources.bags.records import Channel, DamageError, Record, merge_by_time, stopping_place, written_size

MALFORMED = (DamageError, struct.error, KeyError, ValueError)
"""What parsing damaged bytes may raise."""
_SPAN_BYTES = 2**20


class Span(NamedTuple):
    """Whole top-level records that are read together: a chunk, or a run of loose messages."""

    offset: int
    end: int
    start: int
    """The time of the earliest message."""
    topics: frozenset[str] | None
    """None where the index does not tell."""


class ChunkedFile(ABC):
    """Finds the spans, from the index or else by reading the file through, and reads them by time."""

    def __init__(self, path: Path) -> None:
        self.counts: Counter[Channel] = Counter()
        self.damage: str | None = None
        self._channels: dict[int, Channel] = {}
        self._size = path.stat().st_size
        with path.open("rb") as file:
            try:
                spans = self._read_index(file)
            except MALFORMED:
                spans = None
            self._spans = spans or self._scan(file, path.name)
        self.start = min((span.start for span in self._spans), default=0)

    @abstractmethod
    def _read_index(self, file: BinaryIO) -> list[Span] | None:
        """Fill in the channels and counts too, if there is an index."""

    @abstractmethod
    def _rewind(self, file: BinaryIO) -> None:
        """Go to the first record."""

    @abstractmethod
    def _read_record(self, file: BinaryIO) -> Iterator[Record] | None:
        """Step over one top-level record, and return its messages. None is the proper end of the data."""

    def _take(self, file: BinaryIO, length: int) -> memoryview:
        """Read up to `length` bytes. A wild length in a damaged file must not be allocated."""
        length = max(0, min(length, self._size - file.tell()))
        check_length(length)
        return memoryview(file.read(length))

    def _scan(self, file: BinaryIO, name: str) -> list[Span]:
        spans: list[Span] = []
        self.counts.clear()
        self._size = written_size(file)
        latest = offset = 0
        try:
            with progress(f"Indexing {name}", self._size, "bytes") as advance:
                self._rewind(file)
                offset = file.tell()
                while (records := self._read_record(file)) is not None:
                    for record in records:
                        self.counts[record.channel] += 1
                        latest = max(latest, record.time)
                        _extend(spans, offset, file.tell(), record)
                    advance(file.tell() - offset)
                    offset = file.tell()
        except MALFORMED as error:
            place = stopping_place(self.counts.total(), min((span.start for span in spans), default=0), latest)
            cause = f" ({error})" if isinstance(error, DamageError) and str(error) else ""
            self.damage = f"it is cut off {place}{cause}"
        return spans

    def records(self, path: Path, topics: Collection[str], report: Callable[[str], None]) -> Iterator[Record]:
        wanted = [span for span in self._spans if span.topics is None or not span.topics.isdisjoint(topics)]
        with path.open("rb") as file:
            yield from merge_by_time((span.start, self._read_span(file, span, topics, report)) for span in wanted)

    def _read_span(
        self, file: BinaryIO, span: Span, topics: Collection[str], report: Callable[[str], None]
    ) -> Iterator[Record]:
        found = []
        try:
            file.seek(span.offset)
            while file.tell() < span.end and (records := self._read_record(file)) is not None:
                for record in records:
                    if record.channel.topic in topics:
                        found.append(record)
        except MALFORMED:
            if not (self.damage and span is self._spans[-1]):
                report(f"the chunk at byte {span.offset}, time {span.start / 1e9:.3f}, is damaged and loses messages")
        yield from sorted(found, key=lambda record: record.time)


def _extend(spans: list[Span], offset: int, end: int, record: Record) -> None:
    """Put a message of the top-level record at `offset` into the last span, or into a new one if that is full."""
    if not spans or (spans[-1].end <= offset and end - spans[-1].offset > _SPAN_BYTES):
        spans.append(Span(offset, end, record.time, frozenset()))
    last = spans[-1]
    topics = last.topics or frozenset()
    if record.channel.topic not in topics:
        topics |= {record.channel.topic}
    spans[-1] = Span(last.offset, end, min(last.start, record.time), topics)
