"""YOLO: a text file for each image, and the class names in data.yaml or classes.txt."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from uw_detector.datasets.builder import Builder, Label, Size, number, reading
from uw_detector.datasets.dataset import Dataset
from uw_detector.datasets.folders import Finder, Pair, by_split, files_under, pair_up, read_lines
from uw_detector.datasets.splits import WHOLE, Source, split_named
from uw_detector.errors import UwDetectorError

YAML_SUFFIXES = (".yaml", ".yml")
YAML_NULLS = ("", "null", "~")
Names = dict[int, str]


def find_yolo(files: Sequence[Path]) -> Source | None:
    configs = [
        path
        for path in files
        if path.suffix.lower() in YAML_SUFFIXES and re.search(rb"\bnames\W*:", path.read_bytes())
    ]
    if len(configs) > 1:
        configs = [path for path in configs if path.stem.lower() == "data"] or configs
    if len(configs) > 1:
        raise UwDetectorError(f"both {configs[0]} and {configs[1]} name classes: name one of them")
    return open_yaml(configs[0]) if configs else None


def find_darknet(root: Path, files: Sequence[Path]) -> Source | None:
    """The older layout, with a class name on each line of classes.txt or obj.names."""
    found = [p for p in files if p.name.lower() == "classes.txt" or p.suffix.lower() == ".names"]
    if not found:
        return None
    names, *others = ([line.strip() for line in read_lines(p) if line.strip()] for p in found)
    if any(other != names for other in others):
        raise UwDetectorError(f"the class lists in {root} differ: {', '.join(map(str, found))}")
    lists = {
        split: [path]
        for path in files
        if path.parent == root and path.suffix == ".txt" and (split := split_named(path.stem))
    }
    return _source(root, lists, dict(enumerate(names)))


def open_yaml(path: Path) -> Source | None:
    try:
        # BaseLoader keeps every value as text, so a class called "no" or "1" keeps its name.
        config = yaml.load(path.read_bytes(), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        cause = " ".join(str(error).split())
        raise UwDetectorError(f"{path} is not valid YAML: {cause}") from error
    names = _class_names(path, config)
    finder, home = Finder(), path.absolute().parent
    stated_root = home / str(config.get("path", ""))
    roots = [stated_root, home] if stated_root.is_dir() else [home]
    splits, absent = {}, []
    for key, value in config.items():
        if (split := split_named(key)) and value and value not in YAML_NULLS:
            stated = [str(entry) for entry in (value if isinstance(value, list) else [value])]
            places = [_find_in(roots, entry, finder) for entry in stated]
            lacking = [entry for entry, place in zip(stated, places, strict=True) if not place]
            if lacking and any(places):
                raise UwDetectorError(f"{path} names {lacking[0]}, which is missing")
            absent += lacking  # Roboflow names a test split even where it exports none
            if not lacking:
                splits[split] = list(filter(None, places))
    if absent and not splits:
        raise UwDetectorError(f"{path} names {absent[0]}, which is not in {roots[0]}")
    return _source(roots[0], splits, names)


def _class_names(path: Path, config: Any) -> Names:
    names = config.get("names") if isinstance(config, dict) else None
    if isinstance(names, list):
        names = {str(index): name for index, name in enumerate(names)}
    if not isinstance(names, dict) or not all(
        index.isdecimal() and isinstance(name, str) for index, name in names.items()
    ):
        raise UwDetectorError(f"{path} needs `names`: a list of classes, or numbers and classes")
    return {int(index): names[index] for index in sorted(names, key=int)}


def _source(root: Path, splits: dict[str, list[Path]], names: Names) -> Source | None:
    if not splits:
        parts = by_split(_pairs(files_under(root)), root)
        readers = {name: partial(_read, part, names) for name, part in parts.items()}
        return Source("YOLO", readers) if readers else None
    # YOLO demands a val entry, so people repeat the training images there. They are not held out.
    if held_in := [name for name in splits if splits[name] == splits.get("train")][1:]:
        rest = {name: places for name, places in splits.items() if places != splits["train"]}
        splits = {"train" if rest else WHOLE: splits[held_in[0]], **rest}
    return Source(
        "YOLO", {name: partial(_read_places, root, splits[name], names) for name in splits}
    )


def _read_places(root: Path, places: Sequence[Path], names: Names) -> Dataset:
    """A place is a folder of images or a text file that lists them."""
    finder, builder = Finder(), Builder(names.values())
    pairs = []
    for place in places:
        if place.is_dir():
            pairs += _pairs([*files_under(place), *_label_files(place, finder)])
            continue
        images = []
        for line in filter(None, map(str.strip, read_lines(place))):
            if image := _find_in([place.parent, root], line, finder):
                images.append(image)
            else:
                builder.lost_images.append(f"{line}, listed in {place}, is missing")
        folders = sorted({image.parent for image in images})
        beside = (path for folder in folders for path in folder.glob("*.[tT][xX][tT]"))
        twins = (path for folder in folders for path in _label_files(folder, finder))
        pairs += [pair for pair in pair_up([*images, *beside, *twins], ".txt") if pair.image]
    if pairs and not any(pair.labels for pair in pairs):
        raise UwDetectorError(f"{places[0]} has no label files, in it or in a `labels` folder")
    return _read(pairs, names, builder)


def _label_files(images: Path, finder: Finder) -> Iterator[Path]:
    """The files in the twin folder, whose last `images` is called `labels`."""
    for folder in (images, *images.parents):
        if folder.name.lower() in ("images", "jpegimages"):
            twin = finder.find(folder.parent, "labels")
            twin = twin and finder.find(twin, str(images.relative_to(folder)))
            yield from files_under(twin) if twin else ()
            return


def _pairs(files: Iterable[Path]) -> list[Pair]:
    """Of the text files that have no image, only those that hold labels are of interest."""
    return [
        pair
        for pair in pair_up(files, ".txt")
        if pair.image or re.match(rb"\W*\d+[\s,;]+[\d.]", pair.path.read_bytes())
    ]


def _find_in(folders: Sequence[Path], stated: str, finder: Finder) -> Path | None:
    return next(filter(None, (finder.find(folder, stated) for folder in folders)), None)


def _read(pairs: Sequence[Pair], names: Names, builder: Builder | None = None) -> Dataset:
    builder = builder or Builder(names.values())
    for image, path in reading(pairs):
        if image is None:
            builder.lost_images.append(f"{path} has no image")
        elif size := builder.measure(image):
            builder.add(image, size, _labels(path, size, names, builder) if path else ())
    return builder.finish()


def _labels(path: Path, size: Size, names: Names, builder: Builder) -> Iterator[Label]:
    for place, line in enumerate(read_lines(path), 1):
        if fields := _fields(line):
            where = f"{path}, line {place}"
            try:
                class_id, *values = map(number, fields)
                corners = _corners(values)
            except ValueError:
                builder.left_out.append(f"{where} is not a class and a box in fractions of 1")
                continue
            if class_id in names:
                box = [corner * side for corner, side in zip(corners, size * 2, strict=True)]
                yield Label(where, names[int(class_id)], box)
            else:
                builder.left_out.append(f"{where}: no class has the number {class_id:g}")


def _fields(line: str) -> list[str]:
    """A comma separates values, unless something else already does."""
    line = line.partition("#")[0]
    fields = [field.strip(",") for field in line.replace(";", " ").split() if field.strip(",")]
    return fields if len(fields) >= 5 else re.findall(r"[^\s,;]+", line)


def _corners(values: Sequence[float]) -> tuple[float, float, float, float]:
    """From a centre and size, which a score may follow, or from a polygon's points."""
    if len(values) >= 6 and len(values) % 2 == 0:
        xs, ys = values[::2], values[1::2]
        corners = min(xs), min(ys), max(xs), max(ys)
    elif len(values) in (4, 5):
        x, y, width, height = values[:4]
        corners = x - width / 2, y - height / 2, x + width / 2, y + height / 2
    else:
        raise ValueError(values)
    if max(corners) > 2:  # pixels
        raise ValueError(values)
    return corners
