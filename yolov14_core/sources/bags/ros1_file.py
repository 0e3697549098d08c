"""ROS 1 bags, in the format specified at https://wiki.ros.org/Bags/Format/2.0."""

import struct
from collections.abc import Iterator
from typing import BinaryIO

from yolov14_core.sources.bags.chunked import ChunkedFile, Span
from yolov14_core.sources.bags.compression import inflate
from yolov14_core.sources.bags.layout import ROS1_MAGIC
from yolov14_core.sources.bags.records import Channel, DamageError, Record, ros2_type

_MESSAGE, _CHUNK, _CHUNK_INFO, _CONNECTION = b"\x02", b"\x05", b"\x06", b"\x07"
_LENGTH = struct.Struct("<I")
_PAIR = struct.Struct("<II")
Fields = dict[bytes, bytes]


class Ros1File(ChunkedFile):
    _index_offset = 0

    def _rewind(self, file: BinaryIO) -> None:
        file.seek(len(ROS1_MAGIC))
        self._header, _, _ = self._next(file)
        if self._header.get(b"encryptor", b"rosbag/NoEncryptor") != b"rosbag/NoEncryptor":
            raise DamageError("it is encrypted")
        self._index_offset = _number(self._header[b"index_pos"])

    def _read_index(self, file: BinaryIO) -> list[Span] | None:
        self._rewind(file)
        if not 0 < self._index_offset < self._size:
            return None
        file.seek(self._index_offset)
        spans = []
        for _ in range(_number(self._header[b"conn_count"]) + _number(self._header[b"chunk_count"])):
            fields, body, length = self._next(file)
            if len(body) < length:
                return None
            if fields[b"op"] == _CONNECTION:
                self._add_channel(fields, body)
            elif fields[b"op"] == _CHUNK_INFO:
                counts = [(self._channels[number], count) for number, count in _PAIR.iter_unpack(body)]
                for channel, count in counts:
                    self.counts[channel] += count
                offset, topics = _number(fields[b"chunk_pos"]), frozenset(channel.topic for channel, _ in counts)
                spans.append(Span(offset, offset + 1, _time(fields[b"start_time"]), topics))
        return spans

    def _read_record(self, file: BinaryIO) -> Iterator[Record] | None:
        if file.tell() == self._index_offset:
            return None
        fields, body, length = self._next(file)
        if fields[b"op"] != _CHUNK:
            return self._parse(fields, body, length)
        method = fields[b"compression"].decode()
        # The recorder fills in a chunk's sizes when it closes the chunk. Until then they are zero.
        if not length and method != "none":
            body = self._take(file, self._size)
        size = _number(fields[b"size"])
        return self._chunk(memoryview(inflate(method, body, size)), size)

    def _next(self, file: BinaryIO) -> tuple[Fields, memoryview, int]:
        """A record's header, as much of its data as there is, and the length that the data should have."""
        fields = _fields(self._take(file, *_LENGTH.unpack(file.read(4))))
        (length,) = _LENGTH.unpack(file.read(4))
        return fields, self._take(file, length), length

    def _chunk(self, data: memoryview, size: int) -> Iterator[Record]:
        position = 0
        while position < (size or len(data)):
            header, position = _counted(data, position)
            body, position = _counted(data, position)
            yield from self._parse(_fields(header), body, len(body))

    def _parse(self, fields: Fields, body: memoryview, length: int) -> Iterator[Record]:
        if len(body) < length:
            raise DamageError
        if fields[b"op"] == _MESSAGE:
            yield Record(self._channels[_number(fields[b"conn"])], _time(fields[b"time"]), body)
        elif fields[b"op"] == _CONNECTION:
            self._add_channel(fields, body)

    def _add_channel(self, fields: Fields, body: memoryview) -> None:
        details = _fields(body)
        definition = details[b"message_definition"].decode(errors="replace")
        channel = Channel(fields[b"topic"].decode(), ros2_type(details[b"type"].decode()), "ros1", definition)
        self._channels.setdefault(_number(fields[b"conn"]), channel)


def _counted(data: memoryview, position: int) -> tuple[memoryview, int]:
    """The bytes that a length at `position` announces, and the position after them."""
    end = position + 4 + _LENGTH.unpack_from(data, position)[0]
    if end > len(data):
        raise DamageError
    return data[position + 4 : end], end


def _fields(data: memoryview) -> Fields:
    fields, position = {}, 0
    while position < len(data):
        field, position = _counted(data, position)
        name, value = bytes(field).split(b"=", 1)
        fields[name] = value
    return fields


def _number(value: bytes) -> int:
    return int.from_bytes(value, "little")


def _time(value: bytes) -> int:
    seconds, nanoseconds = _PAIR.unpack(value)
    return int(seconds * 10**9 + nanoseconds)
