"""MCAP, the default storage since ROS 2 Iron."""

from __future__ import annotations

import struct
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from io import SEEK_END, BytesIO
from pathlib import Path

import lz4.frame
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Channel, Schema, Statistics

from uw_detector.recordings.storage import (
    DAMAGE,
    Record,
    Stream,
    Topic,
    checked_size,
    read_exactly,
    scanning,
)

MAGIC = b"\x89MCAP0\r\n"
RECORD_HEAD = struct.Struct("<BQ")  # opcode, length
MESSAGE_HEAD = struct.Struct("<H4xQ8x")  # channel, log time
CHUNK_HEAD = struct.Struct("<16xQ4xI")  # unpacked size, length of the compression's name
ENDING = struct.Struct("<Q12x8s")  # where the summary starts, magic
UNPACKERS = {"zstd": zstandard.open, "lz4": lz4.frame.open}


def read_topics(path: Path) -> list[Topic]:
    with path.open("rb") as file:
        with suppress(*DAMAGE):
            file.seek(-ENDING.size, SEEK_END)
            summary, magic = ENDING.unpack(file.read())
            if magic == MAGIC and summary:
                file.seek(summary)
                topics = _count(_walk(file))
                if any(topic.messages for topic in topics):
                    return topics
        file.seek(len(MAGIC))
        return _count(_walk(file))


def read_messages(path: Path, names: Collection[str]) -> Iterator[Record]:
    topics = {}
    with path.open("rb") as file:
        file.seek(len(MAGIC))
        for opcode, body in _walk(file):
            if opcode == Opcode.CHANNEL:
                channel = Channel.read(_fields(body))
                topics[channel.id] = channel.topic
            elif opcode == Opcode.MESSAGE:
                channel_id, time = MESSAGE_HEAD.unpack_from(body)
                if topics[channel_id] in names:
                    yield Record(topics[channel_id], time, memoryview(body)[MESSAGE_HEAD.size :])


def _count(records: Iterator[tuple[int, bytes]]) -> list[Topic]:
    types, channels = {}, {}
    counts: Counter[int] = Counter()
    with suppress(*DAMAGE):  # reported when the messages are read
        for opcode, body in scanning(records):
            if opcode == Opcode.SCHEMA:
                schema = Schema.read(_fields(body))
                types[schema.id] = schema.name
            elif opcode == Opcode.CHANNEL:
                channel = Channel.read(_fields(body))
                channels[channel.id] = channel
            elif opcode == Opcode.MESSAGE:
                counts[MESSAGE_HEAD.unpack_from(body)[0]] += 1
            elif opcode == Opcode.STATISTICS:
                counts = Counter(Statistics.read(_fields(body)).channel_message_counts)
    return [
        Topic(channel.topic, types.get(channel.schema_id, ""), counts[channel.id])
        for channel in channels.values()
    ]


def _walk(stream: Stream, chunk_size: int | None = None) -> Iterator[tuple[int, bytes]]:
    """Each record's opcode and body, up to the footer or to the end of a chunk."""
    position = 0
    while position != chunk_size:
        opcode, size = RECORD_HEAD.unpack(read_exactly(stream, RECORD_HEAD.size))
        position += RECORD_HEAD.size + size
        if opcode == Opcode.FOOTER:
            return
        if not opcode:
            raise EOFError("it ends in blocks that were never written")
        if opcode == Opcode.CHUNK and chunk_size is None:
            unpacked_size, name_size = CHUNK_HEAD.unpack(read_exactly(stream, CHUNK_HEAD.size))
            compression = read_exactly(stream, name_size).decode()
            packed_size = int.from_bytes(read_exactly(stream, 8), "little")
            records = stream
            if compression:
                # A short read is welcome: the start of a cut chunk still holds whole messages.
                records = UNPACKERS[compression](BytesIO(stream.read(checked_size(packed_size))))
            yield from _walk(records, unpacked_size)
        else:
            yield opcode, read_exactly(stream, size)


def _fields(body: bytes) -> ReadDataStream:
    return ReadDataStream(BytesIO(body))
