"""Matches classes by name, whatever the spelling."""

from __future__ import annotations

import re
from collections.abc import Sequence

from uw_detector.errors import UwDetectorError

# DUO's names, and the others that people use for the same animals.
OTHER_NAMES = {
    "holothurian": ("sea cucumber", "cucumber", "trepang", "holothuria", "holothuroid", "海参"),
    "echinus": ("urchin", "sea urchin", "echinoid", "海胆"),
    "scallop": ("扇贝",),
    "starfish": ("sea star", "海星"),
}


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name.casefold())


_SYNONYMS = {
    _plain(other) + plural: name
    for name, others in OTHER_NAMES.items()
    for other in (name, *others)
    for plural in ("", "s", "es")
}


def class_key(name: str) -> str:
    """Equal for two names of one class: `Sea_Urchin`, `urchins` and `echinus`."""
    return _SYNONYMS.get(_plain(name), _plain(name))


def find_class(name: str, class_names: Sequence[str]) -> int | None:
    if name in class_names:
        return class_names.index(name)
    keys = [class_key(known) for known in class_names]
    return keys.index(class_key(name)) if class_key(name) in keys else None


def class_index(name: str, class_names: Sequence[str]) -> int:
    index = find_class(name, class_names)
    if index is None:
        raise UwDetectorError(f"unknown class {name!r}: the model has {', '.join(class_names)}")
    return index
