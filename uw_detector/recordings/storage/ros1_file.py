"""ROS 1's bag format, version 2.0."""

from __future__ import annotations

import bz2
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from struct import iter_unpack
from typing import BinaryIO

import lz4.frame
from rosbags.rosbag1.reader import Header, RecordType, read_uint32
from rosbags.typesys.msg import normalize_msgtype

from uw_detector.recordings.storage import (
    DAMAGE,
    Record,
    Topic,
    checked_size,
    read_exactly,
    scanning,
)

MAGIC = b"#ROSBAG V2.0\n"
UNPACKERS = {"bz2": bz2.open, "lz4": lz4.frame.open}


def read_topics(path: Path) -> list[Topic]:
    topics: dict[int, tuple[str, str, str]] = {}
    counts: Counter[int] = Counter()
    with path.open("rb") as file:
        index, size = _read_index_position(file), path.stat().st_size
        first = file.tell()
        for start in (index, first) if first <= index < size else (first,):
            file.seek(start)
            counts.clear()
            with suppress(*DAMAGE):  # reported when the messages are read
                for kind, header, body in scanning(_walk(file, size - start)):
                    if kind == RecordType.CONNECTION:
                        topics[header.get_uint32("conn")] = _connection(header, body)
                    elif kind == RecordType.MSGDATA:
                        counts[header.get_uint32("conn")] += 1
                    elif kind == RecordType.CHUNK_INFO and start == index:
                        counts.update(dict(iter_unpack("<II", body)))
                if counts:
                    break
    return [Topic(*topic[:2], counts[key]) for key, topic in topics.items()]


def read_messages(path: Path, names: Collection[str]) -> Iterator[Record]:
    topics = {}
    with path.open("rb") as file:
        index, size = _read_index_position(file), path.stat().st_size
        for kind, header, body in _walk(file, size - file.tell()):
            if kind == RecordType.CONNECTION:
                topics[header["conn"]] = _connection(header, body)
            elif kind == RecordType.MSGDATA and topics[header["conn"]][0] in names:
                topic, _, definition = topics[header["conn"]]
                yield Record(topic, header.get_time("time"), body, True, definition)
    if not 0 < index <= size:
        raise EOFError("it has no index")


def _connection(header: Header, body: bytes) -> tuple[str, str, str]:
    """Its topic, its type and that type's definition."""
    details = Header.read(BytesIO(len(body).to_bytes(4, "little") + body))
    definition = details.get("message_definition", b"").decode(errors="replace")
    return header.get_string("topic"), normalize_msgtype(details.get_string("type")), definition


def _read_index_position(file: BinaryIO) -> int:
    """0 if the recorder never closed the file."""
    file.seek(len(MAGIC))
    header = Header.read(file, RecordType.BAGHEADER)
    read_exactly(file, read_uint32(file))
    return header.get_uint64("index_pos")


def _walk(stream: BinaryIO, length: int) -> Iterator[tuple[int, Header, bytes]]:
    """The records in the next `length` bytes, chunks unpacked."""
    end = stream.tell() + length
    while stream.tell() != end:
        header = Header.read(stream)
        kind, size = header.get_uint8("op"), read_uint32(stream)
        if kind != RecordType.CHUNK:
            yield kind, header, read_exactly(stream, size)
        elif (compression := header.get_string("compression")) != "none":  # else it reads on
            unpack = UNPACKERS[compression]
            if size:
                packed = BytesIO(stream.read(checked_size(size)))
                yield from _walk(unpack(packed), header.get_uint32("size"))
            else:  # sizes are filled in when a chunk is closed, so this one runs to the cut
                yield from _walk(unpack(stream), -1)
