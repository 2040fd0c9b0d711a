"""MCAP, the default storage since ROS 2 Iron."""

from __future__ import annotations

import struct
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from io import SEEK_END, BytesIO
from pathlib import Path
from typing import IO, Any, cast

import lz4.frame
import zstandard
from mcap.records import Channel, Chunk, McapRecord, Message, Schema, Statistics
from mcap.stream_reader import StreamReader
from rosbags.typesys.msg import normalize_msgtype

from uw_detector.recordings.storage import (
    DAMAGE,
    Record,
    Stream,
    Topic,
    checked_size,
    scanning,
)

MAGIC = b"\x89MCAP0\r\n"
NEVER_WRITTEN = bytes(9)  # in place of a record's opcode and length
ENDING = struct.Struct("<Q12x8s")  # where the summary starts, magic
UNPACKERS: dict[str, Callable[[BytesIO], Any]] = {
    "": lambda plain: plain,
    "zstd": zstandard.open,
    "lz4": lz4.frame.open,
}


def read_topics(path: Path) -> list[Topic]:
    with path.open("rb") as file:
        with suppress(*DAMAGE):
            file.seek(-ENDING.size, SEEK_END)
            summary, magic = ENDING.unpack(file.read())
            if magic == MAGIC and summary:
                file.seek(summary)
                topics = _count(_records(file))
                if any(topic.messages for topic in topics):
                    return topics
        file.seek(len(MAGIC))
        return _count(_records(file))


def read_messages(path: Path, names: Collection[str]) -> Iterator[Record]:
    channels, definitions = {}, {}
    with path.open("rb") as file:
        file.seek(len(MAGIC))
        for record in _records(file):
            if isinstance(record, Schema):
                definitions[record.id] = record.data.decode(errors="replace")
            elif isinstance(record, Channel):
                channels[record.id] = record
            elif isinstance(record, Message) and (it := channels[record.channel_id]).topic in names:
                ros1, definition = it.message_encoding == "ros1", definitions.get(it.schema_id, "")
                yield Record(it.topic, record.log_time, record.data, ros1, definition)


def _count(records: Iterator[McapRecord]) -> list[Topic]:
    types, channels = {}, {}
    counts: Counter[int] = Counter()
    with suppress(*DAMAGE):  # reported when the messages are read
        for record in scanning(records):
            if isinstance(record, Schema):
                types[record.id] = normalize_msgtype(record.name)
            elif isinstance(record, Channel):
                channels[record.id] = record
            elif isinstance(record, Message):
                counts[record.channel_id] += 1
            elif isinstance(record, Statistics):
                counts = Counter(record.channel_message_counts)
    return [
        Topic(channel.topic, types.get(channel.schema_id, ""), counts[channel.id])
        for channel in channels.values()
    ]


class _Watched:
    """The library's reader takes a short read for a whole one."""

    def __init__(self, stream: Stream) -> None:
        self._stream, self.missing, self.position = stream, 0, 0

    def read(self, size: int) -> bytes:
        data = self._stream.read(checked_size(size))
        if data == NEVER_WRITTEN:
            raise EOFError("it ends in blocks that were never written")
        self.missing, self.position = self.missing + size - len(data), self.position + len(data)
        return data or bytes(min(size, 1))  # given nothing, it would drop the cut chunk


def _records(source: Stream, chunk_size: int | None = None) -> Iterator[McapRecord]:
    """Up to the footer, or to the end of a chunk. The start of a cut chunk holds whole messages."""
    stream = _Watched(source)
    reader = StreamReader(cast(IO[bytes], stream), skip_magic=True, emit_chunks=True)
    for record in reader.records:
        if isinstance(record, Chunk) and chunk_size is None and record.uncompressed_size:
            unpack = UNPACKERS[record.compression]
            yield from _records(unpack(BytesIO(record.data)), record.uncompressed_size)
        if stream.missing:
            raise EOFError("it ends within a record")
        yield record
        if stream.position == chunk_size:
            return
