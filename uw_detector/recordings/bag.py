"""A ROS 1 or ROS 2 bag as topics and messages, whatever its storage."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any

import yaml
import zstandard
from rosbags.serde import SerdeError
from rosbags.typesys import TypesysError

from uw_detector.errors import UwDetectorError, first_line
from uw_detector.imaging.files import natural_order
from uw_detector.messages import NANOSECONDS, stamp_and_frame
from uw_detector.recordings.bars import progress
from uw_detector.recordings.definitions import deserialise
from uw_detector.recordings.storage import (
    DAMAGE,
    MAX_RECORD_BYTES,
    Record,
    Topic,
    checked_size,
    mcap_file,
    ros1_file,
    sqlite_file,
)

METADATA = "metadata.yaml"
STORAGES = (mcap_file, sqlite_file, ros1_file)
SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd", ".bag", ".bag.active")

log = logging.getLogger(__name__)


def is_bag(path: Path) -> bool:
    if path.is_dir():
        return bool(bag_files(path))
    return path.is_file() and (
        path.name == METADATA or path.name.lower().endswith(SUFFIXES) or bool(_storage_of(path))
    )


def stamp_of(message: Any, record: Record) -> int:
    """Some sensors, the BlueROV2's camera among them, leave the stamp at zero."""
    stamp, _ = stamp_and_frame(message)
    return max(int(stamp.sec * NANOSECONDS + stamp.nanosec), 0) or record.time


class Bag:
    """A bag's folder, or one of its files. After a pass, `cut` says whether any of it was lost."""

    def __init__(self, path: Path) -> None:
        self.path = path = path.parent if path.name == METADATA else path
        self._files = bag_files(path) if path.is_dir() else [path]
        if not self._files:
            raise UwDetectorError(f"{path} holds no .mcap or .db3 file")
        self.cut = self._incomplete = False
        topics = self._read_metadata() if path.is_dir() else []
        counts: Counter[tuple[str, str]] = Counter()
        for topic in topics or self._read_topics():
            counts[topic.name, topic.type] += topic.messages
        self.topics = {name: Topic(name, kind, n) for (name, kind), n in counts.items() if n}

    def records(self, names: Collection[str]) -> Iterator[Record]:
        """The messages on these topics, still serialised, in the order they were recorded."""
        self.cut = self._incomplete
        for file in self._files:
            with _opened(file) as (storage, plain):
                try:
                    if storage is None:
                        raise ValueError("it does not begin as a bag does")
                    yield from storage.read_messages(plain, names)
                except DAMAGE as error:
                    log.debug("%s: %s", file, first_line(error))
                    self.cut = True

    def decode(self, record: Record) -> Any:
        """The message, with ROS 2's field names."""
        data, message_type = record.data, self.topics[record.topic].type
        try:
            if not record.ros1 and data[:4] == zstandard.FRAME_HEADER:
                checked_size(max(zstandard.frame_content_size(data), 0))
                data = zstandard.decompress(data, MAX_RECORD_BYTES)
            return deserialise(memoryview(data), message_type, record.definition, record.ros1)
        except (SerdeError, TypesysError, AssertionError, *DAMAGE) as error:
            raise UwDetectorError(f"the message is damaged: {first_line(error)}") from error

    def _read_metadata(self) -> list[Topic]:
        """The topics, if the metadata tells of exactly the files that are there."""
        try:
            info = yaml.safe_load((self.path / METADATA).read_bytes())
            info = info["rosbag2_bagfile_information"]
            listed = [self.path / Path(name).name for name in info["relative_file_paths"]]
            topics = [
                Topic(about["name"], about["type"], int(entry["message_count"]))
                for entry in info["topics_with_message_count"]
                for about in [entry["topic_metadata"]]
            ]
        except (OSError, yaml.YAMLError, LookupError, TypeError, ValueError):
            # A recorder writes the metadata last, and SQLite has no other sign of a clean end.
            self._incomplete = any(".db3" in file.suffixes for file in self._files)
            return []
        if missing := [file.name for file in listed if not file.is_file()]:
            log.warning("%s lacks %s", self.path, ", ".join(missing))
            self._incomplete = len(self._files) < len(listed)
        if set(listed) != set(self._files):
            return []
        self._files = listed
        return topics

    def _read_topics(self) -> Iterator[Topic]:
        for file in self._files:
            with _opened(file) as (storage, plain):
                if storage is None and len(self._files) == 1:
                    raise UwDetectorError(f"{file} is empty or is not a bag")
                with suppress(*DAMAGE):  # reported when the messages are read
                    yield from storage.read_topics(plain) if storage else ()


def bag_files(folder: Path) -> list[Path]:
    files = {
        file
        for file in folder.iterdir()
        if file.name.lower().endswith(SUFFIXES) and not file.name.startswith(".") and file.is_file()
    }
    # A recorder that stops while compressing a file leaves the whole one beside the partial.
    return sorted(files - {Path(f"{file}.zstd") for file in files}, key=natural_order)


def _storage_of(file: Path) -> ModuleType | None:
    with file.open("rb") as stream:
        start = stream.read(16)
    return next((storage for storage in STORAGES if start.startswith(storage.MAGIC)), None)


@contextmanager
def _opened(file: Path) -> Iterator[tuple[ModuleType | None, Path]]:
    """The file's storage and a plain copy of it, unpacked for as long as it is needed."""
    if file.suffix.lower() != ".zstd":
        yield _storage_of(file), file
        return
    with TemporaryDirectory(prefix="uw_detector-") as folder:
        plain = Path(folder) / file.stem
        with (
            zstandard.open(file) as packed,
            plain.open("wb") as unpacked,
            suppress(zstandard.ZstdError),
        ):
            blocks = iter(lambda: packed.read(2**20), b"")
            unpacked.writelines(progress(blocks, None, f"Unpacking {file.name}", "MB"))
        yield _storage_of(plain), plain
