"""Names of splits."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from uw_detector.datasets.dataset import Dataset

WHOLE = "all"  # the one part of a data set that has no splits
_OTHER_NAMES = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}
_SPLIT = re.compile(
    r"(trainval|train|training|val|valid|validation|test|testing)([-_ ]?\d*|[-_ ][a-z])"
)


class Source(NamedTuple):
    """A data set that has been recognised but not yet read."""

    format: str
    splits: Mapping[str, Callable[[], Dataset]]
    missing: Sequence[str] = ()  # a line on each split that it names, and that is not there


def split_named(name: str) -> str | None:
    """`val` for `Valid`, `val2017` or `val-A`; None for a name that is not a split's."""
    named = _SPLIT.fullmatch(name.casefold())
    return _OTHER_NAMES.get(named[1], named[1]) if named else None
