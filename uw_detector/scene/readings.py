"""A sensor's readings, looked up by time."""

from __future__ import annotations

from bisect import bisect, insort
from collections.abc import Iterator
from operator import itemgetter
from typing import Generic, NamedTuple, TypeVar

from uw_detector.messages import NANOSECONDS

T = TypeVar("T")
STEP_BACK = NANOSECONDS  # a stamp that is less behind the newest is only out of order
NEAR_RUNS = 8
_stamp = itemgetter(0)


class Instant(NamedTuple):
    """A clock that is set back gives the same stamps again, so each such step begins a new run."""

    stamp: int  # nanoseconds
    run: int = -1  # from 0; -1 is the latest

    def next(self, stamp: int) -> Instant:
        return Instant(stamp, max(self.run, 0) + (stamp < self.stamp - STEP_BACK))


class Readings(Generic[T]):
    """With `kept`, it holds no more than that many of the latest run, and of the one before."""

    def __init__(self, kept: int | None = None) -> None:
        self._kept = kept
        self._runs: list[list[tuple[int, T]]] = []

    def __bool__(self) -> bool:
        return bool(self._runs)

    def __iter__(self) -> Iterator[tuple[Instant, T]]:
        for run, rows in enumerate(self._runs):
            yield from ((Instant(stamp, run), value) for stamp, value in rows)

    def add(self, stamp: int, value: T) -> None:
        if not self._runs or stamp < self._runs[-1][-1][0] - STEP_BACK:
            self._runs.append([])
        insort(self._runs[-1], (stamp, value), key=_stamp)
        if self._kept:
            del self._runs[:-2], self._runs[-1][: -self._kept]

    def around(self, when: Instant) -> list[tuple[int, T]]:
        """The reading at or before `when` and the one after, or the only one of those."""
        last = len(self._runs) - 1
        own = last if when.run < 0 else min(when.run, last)

        def distance(run: int) -> tuple[int, int]:
            rows = self._runs[run]
            outside = max(rows[0][0] - when.stamp, when.stamp - rows[-1][0], STEP_BACK)
            return outside, abs(run - own)

        if not self._runs:
            return []
        # A slow sensor may not notice a small step, so its runs need not be the camera's.
        rows = self._runs[
            min(range(max(own - NEAR_RUNS, 0), min(own + NEAR_RUNS, last) + 1), key=distance)
        ]
        after = bisect(rows, when.stamp, key=_stamp)
        return rows[max(after - 1, 0) : after + 1]

    def nearest(self, when: Instant, seconds: float) -> tuple[int, T] | None:
        rows = [it for it in self.around(when) if abs(it[0] - when.stamp) <= seconds * NANOSECONDS]
        return min(rows, key=lambda row: abs(row[0] - when.stamp), default=None)

    def newest(self) -> tuple[int, T]:
        return self._runs[-1][-1]
