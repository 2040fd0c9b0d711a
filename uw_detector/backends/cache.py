"""Compiled models, kept on disk so that the next start is quick. Losing them costs only time."""

from __future__ import annotations

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from uw_detector.files import replacing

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
    """Takes the place of the file that has gone unused for longest, once there are enough."""
    with suppress(*UNAVAILABLE):
        path = _path(key)
        for old in sorted(path.parent.glob("*.compiled"), key=os.path.getmtime)[: 1 - FILES_KEPT]:
            old.unlink()
        with replacing(path) as scratch:
            scratch.write_bytes(sha256(content).digest() + content)


def _path(key: str) -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "uw_detector")
    return folder / f"{sha256(key.encode()).hexdigest()}.compiled"
