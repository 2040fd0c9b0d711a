"""Compiled models, kept on disk so that the next start is quick. Losing them costs only time."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from uw_detector.support.files import replacing

FILES_KEPT = 16
DIGEST_SIZE = sha256().digest_size
# RuntimeError: the user has no home.
UNAVAILABLE = (OSError, RuntimeError)


def fetch(key: str) -> bytes | None:
    """None unless it is whole: a worn SD card must not change what a model finds."""
    with suppress(*UNAVAILABLE):
        stored = _path(key).read_bytes()
        content = stored[DIGEST_SIZE:]
        if sha256(content).digest() == stored[:DIGEST_SIZE]:
            with suppress(OSError):
                os.utime(_path(key))
            return content
    return None


def keep(key: str, content: bytes) -> None:
    with suppress(*UNAVAILABLE), replacing(_make_room(key)) as scratch:
        scratch.write_bytes(sha256(content).digest() + content)


def folder(key: str) -> Path | None:
    """For a runtime that writes its own files."""
    with suppress(*UNAVAILABLE):
        path = _make_room(key)
        path.mkdir(parents=True, exist_ok=True)
        os.utime(path)
        return path if os.access(path, os.W_OK) else None
    return None


def _make_room(key: str) -> Path:
    """An entry takes the place of the one that has gone unused for longest."""
    path = _path(key)
    others = sorted(set(path.parent.glob("*.compiled")) - {path}, key=os.path.getmtime)
    for old in others[: 1 - FILES_KEPT]:
        shutil.rmtree(old) if old.is_dir() else old.unlink()
    return path


def _path(key: str) -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "uw_detector")
    return home / f"{sha256(key.encode()).hexdigest()}.compiled"
