"""Writes ROS 2 bags, through the rosbags library."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from rosbags.interfaces import Connection
from rosbags.rosbag2 import StoragePlugin, Writer

from uw_detector.errors import UwDetectorError
from uw_detector.messages import write_stamp
from uw_detector.recordings.bag import METADATA, bag_files
from uw_detector.recordings.bag_types import TYPES, std_msgs
from uw_detector.recordings.destinations import filling

SUFFIXES = {"mcap": ".mcap", "sqlite3": ".db3"}
Write = Callable[[str, int, Any], None]  # topic, time in nanoseconds, message


@contextmanager
def bag_writer(path: Path, storage: str = "mcap") -> Iterator[Write]:
    if storage == "sqlite3" and set("#?%") & set(str(path.resolve())):
        # rosbags would read these as parts of a URI, and write somewhere else.
        raise UwDetectorError(f"a sqlite3 bag's path cannot hold #, ? or %, as {path} does")
    old_files = bag_files(path) if path.is_dir() else []
    if old_files and not (path / METADATA).exists():
        raise UwDetectorError(f"{path} holds another bag, {old_files[0].name}: name a new folder")
    plugin = StoragePlugin[storage.upper()]
    try:
        # Humble cannot read the metadata of version 9.
        with filling(path) as scratch, Writer(scratch, version=8, storage_plugin=plugin) as writer:

            @cache
            def connection(topic: str, message_type: str) -> Connection:
                return writer.add_connection(topic, message_type, typestore=TYPES)

            def write(topic: str, time: int, message: Any) -> None:
                kind = message.__msgtype__
                writer.write(connection(topic, kind), time, TYPES.serialize_cdr(message, kind))

            new_name = scratch.name + SUFFIXES[storage]
            yield write
    except sqlite3.Error as error:
        raise UwDetectorError(f"cannot write {path}: {error}") from error
    for file in old_files:
        if file.name != new_name:
            file.unlink()


def make_header(stamp: int, frame_id: str) -> Any:
    header = std_msgs.Header()
    write_stamp(header, stamp)
    header.frame_id = frame_id
    return header
