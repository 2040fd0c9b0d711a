"""The three kinds of bag file, each read from front to back.

The usual readers load a file's index first. That index grows with the dive, and a power loss
leaves none, so these walk the records themselves. Each module has `read_topics(path)` and
`read_messages(path, names)`, which raises one of `DAMAGE` where the file can be read no further.
"""

from __future__ import annotations

import sqlite3
import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol, TypeVar

from mcap.exceptions import McapError
from rosbags.rosbag1 import ReaderError
from zstandard import ZstdError

from uw_detector.recordings.bars import progress

T = TypeVar("T")
MAX_RECORD_BYTES = 2**30
# lz4 raises RuntimeError and bz2 OSError.
DAMAGE = (
    EOFError,
    LookupError,
    McapError,
    OSError,
    ReaderError,
    RuntimeError,
    ValueError,
    ZstdError,
    sqlite3.DatabaseError,
    struct.error,
)


class Topic(NamedTuple):
    name: str
    type: str  # as ROS 2 spells it: sensor_msgs/msg/Image
    messages: int


class Record(NamedTuple):
    topic: str
    time: int  # when it was recorded, in nanoseconds
    data: bytes | memoryview
    ros1: bool = False  # else `data` is CDR
    definition: str = ""  # of its type, if the bag has it


def scanning(records: Iterable[T]) -> Iterator[T]:
    """For the pass that finds the topics of a file that has no index."""
    return progress(records, None, "Looking for topics", "record")


class Stream(Protocol):
    def read(self, size: int, /) -> bytes: ...


def checked_size(size: int) -> int:
    if not 0 <= size <= MAX_RECORD_BYTES:
        raise ValueError(f"a record claims {size} bytes")
    return size


def read_exactly(stream: Stream, size: int) -> bytes:
    data = stream.read(checked_size(size))
    if len(data) < size:
        raise EOFError("it ends within a record")
    return data
