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


pace = between(0.01, 1000)  # frames a second, or a multiple of the recorded pace
