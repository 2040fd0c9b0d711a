"""Logging that a fault on every frame cannot flood."""

from __future__ import annotations

from time import monotonic
from typing import Any

PERIOD = 10.0


class ThrottledLog:
    """At most one line for each subject in a period. rclpy throttles by line of code instead."""

    def __init__(self, logger: Any) -> None:
        self._logger = logger
        self._quiet_until: dict[str, float] = {}

    def warning(self, subject: str, text: str) -> None:
        if self._due(subject):
            self._logger.warning(text)

    def error(self, subject: str, text: str) -> None:
        if self._due(subject):
            self._logger.error(text)

    def _due(self, subject: str) -> bool:
        due = monotonic() >= self._quiet_until.get(subject, 0)
        if due:
            self._quiet_until[subject] = monotonic() + PERIOD
        return due
