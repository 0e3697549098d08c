"""A whole recording, as topics and messages."""

import logging
import os
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

from yolov14_core.errors import InputError
from yolov14_core.progress import progress
from yolov14_core.sources.bags.compression import ZSTD_MAGIC, inflate
from yolov14_core.sources.bags.layout import MCAP_MAGIC, METADATA, ROS1_MAGIC, SQLITE_MAGIC, find_parts
from yolov14_core.sources.bags.records import Container, DamageError, Record, merge_by_time

logger = logging.getLogger(__name__)


class Bag:
    """A ROS 1 or ROS 2 recording: a lone file or a folder, split or compressed, closed properly or not.

    Damage does not raise, as long as something can be read. It is logged once, and kept in `problems`.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.files = find_parts(self.path)
        self.types: dict[str, str] = {}
        """The type of each topic that has messages."""
        self.counts: Counter[str] = Counter()
        self.problems: list[str] = []
        self._containers: dict[Path, Container] = {}
        self._scratch = ExitStack()
        self._unpacked: dict[Path, Path] = {}
        problems = [f"{file}: {problem}." for file in self.files if (problem := self._open(file))]
        if problems and not self.counts:
            self.close()
            raise InputError(" ".join(problems[:3]))
        for problem in problems:
            self.report(problem)

    @property
    def inputs(self) -> list[Path]:
        """The files that no output may replace."""
        return [*self.files, self.files[0].with_name(METADATA)]

    def _open(self, file: Path) -> str | None:
        try:
            container = self._containers[file] = _container(self._readable(file))
        except DamageError as error:
            return str(error)
        except OSError as error:
            return error.strerror
        for channel, count in (+container.counts).items():
            self.types[channel.topic] = channel.type
            self.counts[channel.topic] += count
        return container.damage

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, int, Any]]:
        """Yield (topic, log time in nanoseconds, message), by time. Several such streams may be open at once."""
        from yolov14_core.sources.bags.types import deserialise

        for record in self.records(topics):
            try:
                message = deserialise(record)
            except DamageError as error:
                self.report(f"{self.path}: messages on {record.channel.topic} were skipped, because {error}.")
            else:
                yield record.channel.topic, record.time, message

    def first(self, topic: str) -> Any:
        """A topic's first message, or None."""
        return next((message for _, _, message in self.messages([topic])), None)

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        """As `messages`, but still serialised."""
        wanted = frozenset(topics)
        return merge_by_time(
            (container.start, self._records(file, container, wanted))
            for file, container in self._containers.items()
            if any(channel.topic in wanted for channel in container.counts)
        )

    def _records(self, file: Path, container: Container, topics: frozenset[str]) -> Iterator[Record]:
        try:
            for record in container.records(self._readable(file), topics, partial(self._report_in, file)):
                try:
                    # rosbag2 can compress each message. CDR itself starts with a zero.
                    packed = record.channel.encoding == "cdr" and record.data[:4] == ZSTD_MAGIC
                    yield record._replace(data=inflate("zstd", record.data)) if packed else record
                except DamageError as error:
                    self._report_in(file, f"a message on {record.channel.topic} was skipped, because {error}")
        except OSError as error:
            self._report_in(file, str(error.strerror))

    def _report_in(self, file: Path, clause: str) -> None:
        self.report(f"{file}: {clause}.")

    def report(self, problem: str) -> None:
        if problem not in self.problems:
            self.problems.append(problem)
            logger.warning("%s", problem)

    def _readable(self, file: Path) -> Path:
        """The file itself or, if it is compressed as a whole, a temporary copy. One copy takes disk space at a time."""
        if _magic(file)[:4] != ZSTD_MAGIC:
            return file
        if file not in self._unpacked:
            self.close()
            copy = Path(self._scratch.enter_context(tempfile.TemporaryDirectory(prefix="yolov14-")), file.stem)
            _unpack(file, copy)
            self._unpacked[file] = copy
        return self._unpacked[file]

    def close(self) -> None:
        """Remove the temporary copy. The bag can still be read, and then wants closing again."""
        self._unpacked.clear()
        self._scratch.close()

    def __enter__(self) -> "Bag":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(len(SQLITE_MAGIC))


def _container(path: Path) -> Container:
    magic = _magic(path)
    if magic.startswith(MCAP_MAGIC):
        from yolov14_core.sources.bags.mcap_file import McapFile

        return McapFile(path)
    if magic.startswith(ROS1_MAGIC):
        from yolov14_core.sources.bags.ros1_file import Ros1File

        return Ros1File(path)
    if magic == SQLITE_MAGIC:
        from yolov14_core.sources.bags.sqlite_file import SqliteFile

        return SqliteFile(path)
    if not magic.strip(b"\0"):
        raise DamageError("it is empty, as if cut off before anything was written")
    raise DamageError("it is not an MCAP file, a sqlite3 bag or a ROS 1 bag of version 2.0")


def _unpack(packed: Path, target: Path) -> None:
    """Keep what precedes any damage: the container then says where it stops."""
    import zstandard

    try:
        with (
            packed.open("rb") as source,
            target.open("wb") as copy,
            progress(f"Unpacking {packed.name}", packed.stat().st_size, "bytes") as advance,
            suppress(zstandard.ZstdError),
        ):
            position = 0
            for block in zstandard.ZstdDecompressor().read_to_iter(source):
                copy.write(block)
                advance(source.tell() - position)
                position = source.tell()
    except OSError as error:
        raise InputError(
            f"{packed} cannot be unpacked in {tempfile.gettempdir()}: {error.strerror}. TMPDIR names another folder."
        ) from None
