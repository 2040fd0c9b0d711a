"""Finds a data set's files, whatever the letter case and wherever it was made."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from uw_detector.datasets.splits import WHOLE, split_named
from uw_detector.errors import UwDetectorError
from uw_detector.imaging.files import is_image_name

# Folders that say what kind of file they hold, and nothing about which image it is.
KIND = re.compile(
    r"(?i)(^(jpeg|png)?_?|[-_ ])(images?|imgs?|pics?|ann|annotations?|labels?|xmls?|box(es)?)$"
)
UPLOAD_PREFIX = re.compile(r"^([0-9a-f]{8}(-|__)|\d+__)")  # which Label Studio adds to a name


class Pair(NamedTuple):
    """An image and its label file. One of them may be absent."""

    image: Path | None
    labels: Path | None

    @property
    def path(self) -> Path:
        return next(path for path in self if path)


def files_under(root: Path) -> Iterator[Path]:
    """Follows links, but not in circles, and passes over hidden files and folders."""
    for folder, subfolders, names in os.walk(root, followlinks=True):
        here = Path(folder)
        above = {path.resolve() for path in (here, *here.parents)} if subfolders else ()
        subfolders[:] = sorted(
            name
            for name in subfolders
            if not name.startswith((".", "__MACOSX")) and (here / name).resolve() not in above
        )
        yield from (here / name for name in sorted(names) if not name.startswith("."))


def pair_up(files: Iterable[Path], suffix: str) -> list[Pair]:
    """Pairs each image with the label file that has its name, beside it or in a twin folder."""
    images = defaultdict(list)
    labels: dict[tuple[str, ...], Path] = {}
    for path in dict.fromkeys(files):
        if is_image_name(path.name):
            images[_identity(path)].append(path)
        elif path.suffix.lower() == suffix:
            first = labels.setdefault(_identity(path), path)
            if first != path and first.read_bytes() != path.read_bytes():
                raise UwDetectorError(f"{first} and {path} label one image: remove one of them")
    for identity, twins in images.items():
        if len(twins) > 1 and identity in labels:
            raise UwDetectorError(
                f"{labels[identity]} could belong to {twins[0]} or {twins[1]}: remove one of them"
            )
    pairs = [Pair(image, labels.get(key)) for key, twins in images.items() for image in twins]
    return pairs + [Pair(None, path) for key, path in labels.items() if key not in images]


def by_split(pairs: Iterable[Pair], root: Path) -> dict[str, list[Pair]]:
    """Groups by the folders that name a split. A folder with no label file at all is stray."""
    pairs = list(pairs)
    labelled = {pair.path.parent for pair in pairs if pair.labels}
    splits = defaultdict(list)
    for pair in pairs:
        if pair.path.parent in labelled:
            names = (split_named(KIND.sub("", it)) for it in pair.path.parts[len(root.parts) : -1])
            splits[next(filter(None, names), WHOLE)].append(pair)
    if WHOLE in splits and len(splits) > 1:
        splits["other"] = splits.pop(WHOLE)
    return splits


def read_lines(path: Path) -> list[str]:
    try:
        return path.read_text("utf-8-sig").splitlines()
    except UnicodeError as error:
        raise UwDetectorError(f"{path} is not UTF-8 text: save it as UTF-8") from error


class Finder:
    """Looks up the paths that label files state. Each folder is listed once."""

    def __init__(self) -> None:
        self._listings: dict[Path, dict[str, str]] = {}

    def find(self, folder: Path, stated: str) -> Path | None:
        """Drops leading folders, which may be another computer's, until the rest is in `folder`."""
        parts = PureWindowsPath(stated).parts  # takes either kind of slash
        if Path(stated).is_absolute() and os.path.exists(stated):  # noqa: PTH110 (never raises)
            return Path(stated)
        for start in range(len(parts) or 1):
            if found := self._descend(folder, parts[start:]):
                return found
            if split_named(parts[start]) not in (None, split_named(folder.name)):
                break  # what remains could name a file of another split
        climbed = Path(os.path.normpath(folder.absolute().joinpath(*parts)))
        return climbed if ".." in parts and climbed.exists() else None

    def _descend(self, path: Path, names: Iterable[str]) -> Path | None:
        for name in names:
            if path not in self._listings:
                entries = sorted(entry.name for entry in path.iterdir()) if path.is_dir() else []
                self._listings[path] = {e.casefold(): e for e in entries} | {e: e for e in entries}
            listing = self._listings[path]
            entry = listing.get(name) or listing.get(name.casefold())
            entry = entry or listing.get(UPLOAD_PREFIX.sub("", name))
            if entry is None:
                return None
            path /= entry
        return path


def _identity(path: Path) -> tuple[str, ...]:
    folders = filter(None, (KIND.sub("", name) for name in path.parts[:-1]))
    return *map(str.casefold, folders), path.stem.casefold()
