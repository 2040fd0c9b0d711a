"""Types for options that take a number."""

from __future__ import annotations

import argparse
from collections.abc import Callable


def positive(kind: type[int | float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < (value := kind(text)) < float("inf"):
            raise argparse.ArgumentTypeError(f"must be above 0, not {text}")
        return value

    return number


def between(low: float, high: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= (value := float(text)) <= high:
            raise argparse.ArgumentTypeError(f"must be from {low} to {high}, not {text}")
        return value

    return number


def seconds(text: str) -> float:
    parts = [float(part) for part in text.split(":")]
    if len(parts) > 3 or not all(0 <= part < float("inf") for part in parts):
        raise argparse.ArgumentTypeError(f"must read like 90, 1:30 or 0:01:30, not {text}")
    return sum(part * 60.0**place for place, part in enumerate(reversed(parts)))


pace = between(0.01, 1000)  # frames a second, or a multiple of the recorded pace
