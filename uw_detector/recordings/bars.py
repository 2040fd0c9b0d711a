"""Progress bars."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

T = TypeVar("T")


def progress(items: Iterable[T], total: int | None, what: str, unit: str = "frame") -> Iterator[T]:
    """Shows a bar on a terminal, once the work has taken a second."""
    with logging_redirect_tqdm():
        yield from tqdm(items, what, total, leave=False, unit=unit, disable=None, delay=1)
