"""Salvages rows from a cut SQLite file, to https://www.sqlite.org/fileformat.html.

SQLite finds rows through a tree whose upper pages are often written last. One cut can thus hide
every row, though the leaves that hold them are whole.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from uw_detector.recordings.storage import DAMAGE, checked_size, read_exactly

TABLE_LEAF = 13
INTEGER_BYTES = (0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0)  # by serial type

Column = int | bytes | None


def surviving_rows(path: Path) -> Iterator[tuple[int, list[Column]]]:
    """The id and columns of each whole row of any table. Only integers and blobs are read."""
    with path.open("rb") as file:
        page_size = int.from_bytes(read_exactly(file, 18)[16:], "big")
        page_size = 65536 if page_size == 1 else max(page_size, 512)
        for number in range(2, path.stat().st_size // page_size + 1):
            page = _read_page(file, number, page_size)
            if page[0] == TABLE_LEAF:
                with suppress(*DAMAGE):
                    cells = int.from_bytes(page[3:5], "big")
                    for offset in struct.unpack_from(f">{cells}H", page, 8):
                        row, payload = _read_cell(file, page, offset)
                        yield row, _columns(payload)


def _read_page(file: BinaryIO, number: int, size: int) -> bytes:
    file.seek((number - 1) * size)
    return read_exactly(file, size)


def _read_cell(file: BinaryIO, page: bytes, offset: int) -> tuple[int, bytes]:
    size, offset = _varint(page, offset)
    row, offset = _varint(page, offset)
    most, least = len(page) - 35, (len(page) - 12) * 32 // 255 - 23
    local = size if size <= most else least + (size - least) % (len(page) - 4)
    local = local if local <= most else least
    payload, link = bytearray(page[offset : offset + local]), page[offset + local :]
    while len(payload) < checked_size(size):
        link = _read_page(file, int.from_bytes(link[:4], "big"), len(page))
        payload += link[4:]
    return row, bytes(payload[:size])


def _columns(payload: bytes) -> list[Column]:
    header_size, offset = _varint(payload, 0)
    columns: list[Column] = []
    start = header_size
    while offset < header_size:
        kind, offset = _varint(payload, offset)
        end = start + (INTEGER_BYTES[kind] if kind < 12 else (kind - 12) // 2)
        if 1 <= kind <= 6:
            columns.append(int.from_bytes(payload[start:end], "big", signed=True))
        elif kind in (8, 9):
            columns.append(kind - 8)
        else:
            columns.append(payload[start:end] if kind >= 12 and kind % 2 == 0 else None)
        start = end
    return columns


def _varint(data: bytes, offset: int) -> tuple[int, int]:
    value = 0
    for position in range(offset, offset + 8):
        value = value << 7 | data[position] & 0x7F
        if data[position] < 0x80:
            return value, position + 1
    return value << 8 | data[offset + 8], offset + 9
