"""rosbag2's sqlite3 files, of every schema version."""

import struct
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import apsw

from yolov14_core.sources.bags.records import Channel, DamageError, Record, ros2_type, stopping_place, written_size

_ROWS = "SELECT id, topic_id, timestamp FROM messages NOT INDEXED"
_NEXT_ROW = f"{_ROWS} WHERE id > ? ORDER BY id LIMIT 1"
_TOTALS = "SELECT topic_id, count(*), min(timestamp), max(timestamp), max(id) FROM messages NOT INDEXED GROUP BY 1"
# SQLite quotes damaged bytes in its messages, which Python then fails to decode.
_FAILURES = (apsw.Error, UnicodeDecodeError)
_UNLOCKED, _CUT = "unix-none", "yolov14-cut"  # Names of SQLite's file systems.
Totals = tuple[int, int, int, int, int]
"""A topic's id, its number of messages, its first and last time, and its last row."""


class SqliteFile:
    def __init__(self, path: Path) -> None:
        try:
            totals = _totals(path)
            self._sound_size = None
            if totals is None:
                if not str(path.resolve()).isprintable():
                    raise DamageError("it is cut off, and can be recovered only under a path that is UTF-8 text")
                with path.open("rb") as file:
                    self._sound_size = written_size(file)
            with closing(_connect(path, self._sound_size)) as database:
                self._channels = _channels(database)
                totals = totals or _salvage(database)
        except _FAILURES as error:
            raise DamageError(f"it is cut off before its topics, or is no rosbag2 database ({error})") from None
        totals = [row for row in totals if row[0] in self._channels and all(isinstance(n, int) for n in row)]
        self.counts: Counter[Channel] = Counter()
        for topic, count, *_ in totals:
            self.counts[self._channels[topic]] += count
        self.start = min((row[2] for row in totals), default=0)
        self._last_row = max((row[4] for row in totals), default=0)
        place = stopping_place(self.counts.total(), self.start, max((row[3] for row in totals), default=0))
        self.damage = None if self._sound_size is None and not _has_log(path) else f"it is cut off {place}"

    def records(self, path: Path, topics: Collection[str], report: Callable[[str], None]) -> Iterator[Record]:
        ids = [number for number, channel in self._channels.items() if channel.topic in topics]
        # The index on time may be lost, so the rows are sorted afresh, without their data. A plain 'id <=' would
        # look at the row after the last one, which may be lost too.
        query = (
            f"SELECT * FROM ({_ROWS} WHERE id < ?1 UNION ALL {_ROWS} WHERE id = ?1)"
            f" WHERE topic_id IN ({','.join(map(str, ids))}) ORDER BY +timestamp, +id"
        )
        with closing(_connect(path, self._sound_size)) as database:
            try:
                for row, topic, time in database.execute(query, [self._last_row]):
                    if isinstance(data := _data(database, row), bytes) and isinstance(time, int):
                        yield Record(self._channels[topic], time, data)
                    elif not self.damage:
                        report(f"message {row} is damaged")
            except _FAILURES as error:
                report(f"its table of messages is damaged ({error})")


class _CutFile(apsw.VFSFile):
    """SQLite itself takes the missing part of a page for zeros, which would end a frame in black."""

    def __init__(self, name: apsw.URIFilename, flags: list[int]) -> None:
        self._sound_size = name.uri_int("sound_size", 0)
        super().__init__(_UNLOCKED, name, flags)

    def xRead(self, amount: int, offset: int) -> bytes:
        if offset + amount > self._sound_size:
            raise apsw.CorruptError("a page is cut off")
        return super().xRead(amount, offset)


class _CutFiles(apsw.VFS):
    def xOpen(self, name: Any, flags: list[int]) -> apsw.VFSFile:
        return _CutFile(name, flags) if flags[0] & apsw.SQLITE_OPEN_MAIN_DB else super().xOpen(name, flags)


_CUT_FILES = _CutFiles(_CUT, _UNLOCKED)  # It stays registered for as long as it lives.


def _connect(path: Path, sound_size: int | None = None) -> apsw.Connection:
    """Open without locking, creating or changing any file, so that a read-only folder works too."""
    # After a power loss, the last messages are in the write-ahead log, which 'immutable' would ignore.
    options = "mode=ro" if _has_log(path) else "immutable=1"
    options += f"&vfs={_UNLOCKED}" if sound_size is None else f"&vfs={_CUT}&sound_size={sound_size}"
    database = apsw.Connection(f"{path.resolve().as_uri()}?{options}", apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI)
    database.execute("PRAGMA locking_mode = EXCLUSIVE")  # Keeps the log's index in memory.
    database.execute("PRAGMA writable_schema = ON")  # Accepts a file that is shorter than its header says.
    return database


def _has_log(path: Path) -> bool:
    log = Path(f"{path.resolve()}-wal")
    return log.is_file() and log.stat().st_size > 0


def _totals(path: Path) -> list[Any] | None:
    """The `Totals` of a whole file. None if it is cut off."""
    size = path.stat().st_size
    with path.open("rb") as file:
        page_size, pages = struct.unpack(">16xH10xI", file.read(32).ljust(32, b"\xff"))
        ends_in_zeros = written_size(file) < size
    stated = pages * (65536 if page_size == 1 else page_size)
    if size < stated or (size > stated and ends_in_zeros):
        return None
    with suppress(*_FAILURES), closing(_connect(path)) as database:
        # A black last frame ends in zeros too.
        if not ends_in_zeros or database.execute("PRAGMA quick_check(1)").fetchall() == [("ok",)]:
            return database.execute(_TOTALS).fetchall()
    return None


def _channels(database: apsw.Connection) -> dict[int, Channel]:
    definitions: dict[Any, Any] = {}
    with suppress(*_FAILURES):  # The table came with Iron.
        definitions = dict(database.execute("SELECT topic_type, encoded_message_definition FROM message_definitions"))
    return {
        number: Channel(str(name), ros2_type(str(kind)), str(encoding), str(definitions.get(kind) or ""))
        for number, name, kind, encoding in database.execute("SELECT id, name, type, serialization_format FROM topics")
    }


def _salvage(database: apsw.Connection) -> list[Totals]:
    """The totals of the rows before the first lost one."""
    totals: dict[int, Totals] = {}
    last = 0
    with suppress(*_FAILURES):
        while (row := database.execute(_NEXT_ROW, [last]).fetchone()) and None not in row and row[0] > last:
            last, topic, time = row
            _, count, start, end, _ = totals.get(topic, (topic, 0, time, time, last))
            totals[topic] = (topic, count + 1, min(start, time), max(end, time), last)
    return list(totals.values())


def _data(database: apsw.Connection, row: int) -> object:
    with suppress(*_FAILURES):
        return (database.execute("SELECT data FROM messages WHERE id = ?", [row]).fetchone() or [None])[0]
    return None
