"""A sensor's readings, looked up by time."""

from __future__ import annotations

from bisect import bisect, insort
from typing import Generic, TypeVar

from uw_detector.messages import NANOSECONDS

T = TypeVar("T")


class Readings(Generic[T]):
    def __init__(self) -> None:
        self.rows: list[tuple[int, T]] = []  # by stamp, in nanoseconds

    def __len__(self) -> int:
        return len(self.rows)

    def add(self, stamp: int, value: T) -> None:
        insort(self.rows, (stamp, value), key=lambda row: row[0])

    def around(self, stamp: int, seconds: float) -> list[tuple[int, T]]:
        """The reading before and the one after, as far as they are within `seconds`."""
        after = bisect(self.rows, stamp, key=lambda row: row[0])
        rows = self.rows[max(after - 1, 0) : after + 1]
        return [row for row in rows if abs(row[0] - stamp) <= seconds * NANOSECONDS]

    def nearest(self, stamp: int, seconds: float) -> T | None:
        rows = self.around(stamp, seconds)
        return min(rows, key=lambda row: abs(row[0] - stamp))[1] if rows else None
