"""sqlite3, the default storage up to ROS 2 Humble."""

from __future__ import annotations

import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from uw_detector.recordings.storage import Record, Topic, scanning
from uw_detector.recordings.storage.sqlite_pages import surviving_rows

MAGIC = b"SQLite format 3\0"


def read_topics(path: Path) -> list[Topic]:
    topics = _topic_rows(path)
    try:
        with _open(path) as database:
            rows = database.execute("SELECT topic_id FROM messages")
            counts = Counter(key for (key,) in scanning(rows))
    except sqlite3.DatabaseError:
        counts = Counter(key for _, key, _, _ in scanning(_surviving_messages(path)))
    return [Topic(name, message_type, counts[key]) for key, name, message_type in topics]


def read_messages(path: Path, names: Collection[str]) -> Iterator[Record]:
    definitions = _definitions(path)
    topics = {
        key: partial(Record, name, definition=definitions.get(kind, ""))
        for key, name, kind in _topic_rows(path)
        if name in names
    }
    query = (
        "SELECT id, topic_id, timestamp, data FROM messages "
        f"WHERE topic_id IN ({','.join('?' * len(topics))}) ORDER BY id"
    )
    last = 0
    try:
        with _open(path) as database:
            for row, key, time, data in database.execute(query, list(topics)):
                if not (isinstance(time, int) and isinstance(data, bytes)):
                    raise sqlite3.DatabaseError(f"row {row} is damaged")
                last = row
                yield topics[key](time, data)
    except sqlite3.DatabaseError:
        for row, key, time, data in _surviving_messages(path):
            if row > last and key in topics:
                yield topics[key](time, data)
        raise


def _open(path: Path) -> closing[sqlite3.Connection]:
    # A killed recorder may leave its last messages in a log, which `immutable` would ignore.
    log = Path(f"{path}-wal")
    mode = "mode=ro" if log.is_file() and log.stat().st_size else "immutable=1"
    return closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True))


def _topic_rows(path: Path) -> list[tuple[int, str, str]]:
    with _open(path) as database:
        # Without this, SQLite refuses outright a file that is shorter than its header says.
        database.execute("PRAGMA writable_schema = ON")
        rows = database.execute("SELECT id, name, type FROM topics")
        return [(key, str(name), str(message_type)) for key, name, message_type in rows]


def _definitions(path: Path) -> dict[str, str]:
    with _open(path) as database, suppress(sqlite3.DatabaseError):  # Humble has no such table
        query = "SELECT topic_type, encoded_message_definition FROM message_definitions"
        database.execute("PRAGMA writable_schema = ON")
        return {kind: str(text) for kind, text in database.execute(query)}
    return {}


def _surviving_messages(path: Path) -> Iterator[tuple[int, int, int, bytes]]:
    with suppress(EOFError):
        for row, columns in surviving_rows(path):
            match columns:
                case [None, int(key), int(time), bytes(data)]:
                    yield row, key, time, data
