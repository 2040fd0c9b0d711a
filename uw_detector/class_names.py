"""Matches classes by name, whatever the spelling."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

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


def class_matches(old_names: Sequence[str], new_names: Sequence[str]) -> list[int]:
    """Each old class's index among the new ones, or -1. Two different names never share one."""
    places: dict[str, int] = {}
    spellings: tuple[Callable[[str], str], ...] = (str, str.casefold, _plain, class_key)
    for spelled in spellings:
        taken = set(places.values())
        free = {
            spelled(name): n for n, name in reversed(list(enumerate(new_names))) if n not in taken
        }
        for name in old_names:
            if name not in places and spelled(name) in free:
                places[name] = free.pop(spelled(name))
    return [places.get(name, -1) for name in old_names]


def united(*lists: Sequence[str]) -> tuple[str, ...]:
    """Every class once, in the spelling and the order of its first mention."""
    names: dict[str, None] = {}
    for more in lists:
        places = class_matches(more, list(names))
        names |= {name: None for name, place in zip(more, places, strict=True) if place < 0}
    return tuple(names)


def renamed(names: Sequence[str], renames: Sequence[tuple[str, str]]) -> tuple[str, ...]:
    """With pairs of an old name and a new one applied. Merged classes are spelled alike."""
    places = class_matches([old for old, _ in renames], names)
    new = {place: name for place, (_, name) in zip(places, renames, strict=True)}
    spelling = united(
        [name for n, name in enumerate(names) if n not in new], *([it] for it in new.values())
    )
    return tuple(
        spelling[class_index(new[n], spelling)] if n in new else name
        for n, name in enumerate(names)
    )


def check_renames(renames: Sequence[tuple[str, str]], names: Sequence[str]) -> None:
    for old, _ in renames:
        if find_class(old, names) is None:
            raise UwDetectorError(f"cannot rename {old!r}: the data has {', '.join(names)}")


def class_index(name: str, class_names: Sequence[str]) -> int:
    index = find_class(name, class_names)
    if index is None:
        raise UwDetectorError(f"unknown class {name!r}: the model has {', '.join(class_names)}")
    return index
