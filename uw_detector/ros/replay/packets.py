"""What passes through the pipes to and from the process that publishes a replay's frames."""

from __future__ import annotations

import struct
from typing import IO

# A packet: its kind, a time by the steady clock that all processes share, and its length.
HEAD = struct.Struct("<BdQ")
READY, IMAGE, SENT, RESULT = range(4)


def write(pipe: IO[bytes], kind: int, time: float = 0, data: bytes = b"") -> None:
    pipe.write(HEAD.pack(kind, time, len(data)))
    pipe.write(data)
    pipe.flush()


def read(pipe: IO[bytes]) -> tuple[int, float, bytes] | None:
    if len(head := pipe.read(HEAD.size)) < HEAD.size:
        return None
    kind, time, size = HEAD.unpack(head)
    return (kind, time, data) if len(data := pipe.read(size)) == size else None
