"""Counts and times of one camera's frames."""

from __future__ import annotations

import math
import threading
from collections import deque
from time import monotonic
from typing import NamedTuple

WINDOW = 5.0  # seconds
OUTCOMES = ("received", "processed", "dropped", "bad", "failed")


class FrameTimes(NamedTuple):
    """Seconds."""

    wait: float
    decode: float
    preprocess: float
    inference: float
    postprocess: float
    publish: float
    result_age: float


class FrameStatistics:
    """Written by the executor and the worker alike."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._start = monotonic()
        self._counts = dict.fromkeys(OUTCOMES, 0)
        self._recent: dict[str, deque[tuple[float, FrameTimes | None]]] = {
            outcome: deque() for outcome in OUTCOMES
        }

    def count(self, outcome: str, times: FrameTimes | None = None) -> None:
        now = monotonic()
        with self._lock:
            self._counts[outcome] += 1
            self._recent[outcome].append((now, times))
            self._forget(outcome, now)

    def recent(self, outcome: str) -> int:
        """How many frames ended so within the window."""
        with self._lock:
            self._forget(outcome, monotonic())
            return len(self._recent[outcome])

    def summary(self) -> dict[str, float]:
        """The numbers of uw_detector_msgs/Statistics, by field."""
        span = min(WINDOW, monotonic() - self._start)
        values = {
            "input_rate": self.recent("received") / span,
            "output_rate": self.recent("processed") / span,
        }
        with self._lock:
            values |= {f"frames_{outcome}": count for outcome, count in self._counts.items()}
            rows = [times for _, times in self._recent["processed"] if times]
        for column, name in enumerate(FrameTimes._fields):
            total = sum(row[column] for row in rows)
            values[f"{name}_ms"] = 1000 * total / len(rows) if rows else math.nan
        values["max_result_age_ms"] = 1000 * max((r.result_age for r in rows), default=math.nan)
        return values

    def _forget(self, outcome: str, now: float) -> None:
        events = self._recent[outcome]
        while events and events[0][0] < now - WINDOW:
            events.popleft()
