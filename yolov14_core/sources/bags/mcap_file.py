"""MCAP files, with the ROS 2 or the ROS 1 profile. The format is specified at https://mcap.dev/spec."""

import io
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from mcap import records as mcap
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.reader import SeekingReader

from yolov14_core.sources.bags.chunked import ChunkedFile, Span
from yolov14_core.sources.bags.compression import inflate
from yolov14_core.sources.bags.layout import MCAP_MAGIC
from yolov14_core.sources.bags.records import Channel, DamageError, Record, ros2_type

_FRAMING = struct.Struct("<BQ")  # Opcode and length.
_MESSAGE = struct.Struct("<H4xQ8x")  # Channel and log time.
_CHUNK = struct.Struct("<16xQII")  # Uncompressed size and CRC, and the length of the compression's name.


class McapFile(ChunkedFile):
    def _read_index(self, file: BinaryIO) -> list[Span] | None:
        self._schemas: dict[int, mcap.Schema] = {}
        file.seek(max(0, self._size - len(MCAP_MAGIC)))
        if file.read() != MCAP_MAGIC:
            return None
        file.seek(0)
        try:
            summary = SeekingReader(file, record_size_limit=self._size).get_summary()
        except (McapError, OSError, OverflowError, MemoryError, StopIteration):
            return None
        if not (summary and summary.statistics and summary.statistics.channel_message_counts):
            return None
        self._schemas.update(summary.schemas)
        for channel in summary.channels.values():
            self._add_channel(channel)
        for number, count in summary.statistics.channel_message_counts.items():
            self.counts[self._channels[number]] += count
        return [
            Span(
                chunk.chunk_start_offset,
                chunk.chunk_start_offset + chunk.chunk_length,
                chunk.message_start_time,
                frozenset(self._channels[number].topic for number in chunk.message_index_offsets) or None,
            )
            for chunk in summary.chunk_indexes
        ]

    def _rewind(self, file: BinaryIO) -> None:
        file.seek(len(MCAP_MAGIC))

    def _read_record(self, file: BinaryIO) -> Iterator[Record] | None:
        opcode, length = _FRAMING.unpack(file.read(_FRAMING.size))
        if opcode in (Opcode.DATA_END, Opcode.FOOTER):
            return None
        body = self._take(file, length)
        return self._chunk(body) if opcode == Opcode.CHUNK else self._parse(opcode, body, length)

    def _chunk(self, body: memoryview) -> Iterator[Record]:
        size, checksum, name_length = _CHUNK.unpack_from(body)
        name = bytes(body[_CHUNK.size : _CHUNK.size + name_length]).decode()
        data = memoryview(inflate(name, body[_CHUNK.size + name_length + 8 :], size))
        if checksum and len(data) == size and zlib.crc32(data) != checksum:
            raise DamageError("a chunk fails its checksum")
        position = 0
        while position < size:
            opcode, length = _FRAMING.unpack_from(data, position)
            position += _FRAMING.size + length
            yield from self._parse(opcode, data[position - length : position], length)

    def _parse(self, opcode: int, body: memoryview, length: int) -> Iterator[Record]:
        if not opcode or len(body) < length:
            raise DamageError
        try:
            if opcode == Opcode.MESSAGE:
                number, time = _MESSAGE.unpack_from(body)
                yield Record(self._channels[number], time, body[_MESSAGE.size :])
            elif opcode == Opcode.SCHEMA:
                schema = mcap.Schema.read(ReadDataStream(io.BytesIO(body)))
                self._schemas[schema.id] = schema
            elif opcode == Opcode.CHANNEL:
                self._add_channel(mcap.Channel.read(ReadDataStream(io.BytesIO(body))))
        except McapError:
            raise DamageError from None

    def _add_channel(self, channel: mcap.Channel) -> None:
        name, definition = "", ""
        if channel.schema_id:
            schema = self._schemas[channel.schema_id]
            name = ros2_type(schema.name)
            definition = schema.data.decode(errors="replace") if schema.encoding.startswith("ros") else ""
        self._channels[channel.id] = Channel(channel.topic, name, channel.message_encoding, definition)
