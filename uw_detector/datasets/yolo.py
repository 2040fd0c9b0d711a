"""YOLO: a text file for each image, and the class names in data.yaml or classes.txt."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from uw_detector.datasets.builder import Builder, Label, Size, around, number, reading
from uw_detector.datasets.dataset import Dataset
from uw_detector.datasets.folders import Finder, Pair, by_split, files_under, pair_up, read_lines
from uw_detector.datasets.splits import WHOLE, Source, split_named
from uw_detector.errors import UwDetectorError
from uw_detector.imaging.files import is_image_name

YAML_SUFFIXES = (".yaml", ".yml")
YAML_NULLS = ("", "null", "~")


class Legend(NamedTuple):
    """What the numbers of a label file mean."""

    names: dict[int, str]
    keypoints: bool = False  # they follow each box


def find_configs(files: Sequence[Path]) -> list[Path]:
    """One for each folder that has any."""
    by_folder = defaultdict(list)
    for path in files:
        if path.suffix.lower() in YAML_SUFFIXES and re.search(rb"\bnames\W*:", path.read_bytes()):
            by_folder[path.parent].append(path)
    configs = []
    for found in by_folder.values():
        first, *others = [path for path in found if path.stem.lower() == "data"] or found
        if others:
            raise UwDetectorError(f"both {first} and {others[0]} name classes: name one of them")
        configs.append(first)
    return configs


def find_darknet(root: Path, files: Sequence[Path]) -> Source | None:
    """The older layout, with a class name on each line of classes.txt or obj.names."""
    names = listed_names(files)
    if not names:
        return None
    lists = {
        split: [path]
        for path in files
        if path.parent == root and path.suffix == ".txt" and (split := split_named(path.stem))
    }
    return _source(root, lists, Legend(names), files)


def listed_names(files: Sequence[Path], config: Path | None = None) -> dict[int, str]:
    """Of a data.yaml and the class lists. A tool may have added classes to the end of one."""
    lists = {config: _class_names(config, _read_yaml(config))} if config else {}
    for path in files:
        if path.name.lower() == "classes.txt" or path.suffix.lower() == ".names":
            lists[path] = dict(enumerate(filter(None, map(str.strip, read_lines(path)))))
    longest = max(lists, key=lambda it: len(lists[it]), default=None)
    for path, names in lists.items():
        if longest and not names.items() <= lists[longest].items():
            raise UwDetectorError(f"the class lists differ in {longest} and {path}: mend one")
    return lists[longest] if longest else {}


def _read_yaml(path: Path) -> Any:
    try:
        # BaseLoader keeps every value as text, so a class called "no" or "1" keeps its name.
        return yaml.load(path.read_bytes(), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        cause = " ".join(str(error).split())
        raise UwDetectorError(f"{path} is not valid YAML: {cause}") from error


def open_yaml(path: Path, files: Sequence[Path] = ()) -> Source | None:
    """`files` are those beside and below it, whose class lists must agree with it."""
    config = _read_yaml(path)
    legend = Legend(listed_names(files, path), "kpt_shape" in config)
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
    own = [it.absolute() for it in files]
    source = _source(
        roots[0], splits, legend, own if own and roots[0] == home else list(files_under(roots[0]))
    )
    missing = [f"{path} names {entry}, which is missing" for entry in absent]
    return source and Source(f"YOLO in {path}", source.splits, missing)


def _class_names(path: Path, config: Any) -> dict[int, str]:
    names = config.get("names") if isinstance(config, dict) else None
    if isinstance(names, list):
        names = {str(index): name for index, name in enumerate(names)}
    if not isinstance(names, dict) or not all(
        index.isdecimal() and isinstance(name, str) for index, name in names.items()
    ):
        raise UwDetectorError(f"{path} needs `names`: a list of classes, or numbers and classes")
    return {int(index): names[index] for index in sorted(names, key=int)}


def _source(
    root: Path, splits: dict[str, list[Path]], legend: Legend, files: Sequence[Path]
) -> Source | None:
    if not splits:
        parts = by_split(_pairs(files), root)
        readers = {name: partial(_read, part, legend) for name, part in parts.items()}
        return Source(f"YOLO in {root}", readers) if readers else None
    if splits == {"train": [root / "images"]}:
        splits = {WHOLE: splits["train"]}
    # YOLO demands a val entry, so people repeat the training images there. They are not held out.
    if held_in := [name for name in splits if splits[name] == splits.get("train")][1:]:
        rest = {name: places for name, places in splits.items() if places != splits["train"]}
        splits = {"train" if rest else WHOLE: splits[held_in[0]], **rest}
    return Source(
        f"YOLO in {root}",
        {name: partial(_read_places, root, splits[name], legend) for name in splits},
    )


def _read_places(root: Path, places: Sequence[Path], legend: Legend) -> Dataset:
    """A place is an image, a folder of them, or a text file that lists them."""
    finder, builder = Finder(), Builder(legend.names.values())
    pairs, images = [], []
    for place in places:
        if place.is_dir():
            pairs += _pairs([*files_under(place), *_label_files(place, finder)])
        elif is_image_name(place.name):
            images.append(place)
        else:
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
    return _read(pairs, legend, builder)


def _label_files(images: Path, finder: Finder) -> Iterator[Path]:
    """The files in the twin folder, in whose path an `images` is called `labels`."""
    for folder in (images, *images.parents):
        if folder.name.lower() in ("images", "jpegimages"):
            twin = finder.find(folder.parent, "labels")
            twin = twin and finder.find(twin, str(images.relative_to(folder)))
            if twin:
                yield from files_under(twin)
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


def _read(pairs: Sequence[Pair], legend: Legend, builder: Builder | None = None) -> Dataset:
    builder = builder or Builder(legend.names.values())
    for image, path in reading(pairs):
        if image is None:
            builder.lost_images.append(f"{path} has no image")
        elif size := builder.measure(image):
            builder.add(image, size, _labels(path, size, legend, builder) if path else ())
    return builder.finish()


def _labels(path: Path, size: Size, legend: Legend, builder: Builder) -> Iterator[Label]:
    for place, line in enumerate(read_lines(path), 1):
        if fields := _fields(line):
            where = f"{path}, line {place}"
            try:
                class_id, *values = map(number, fields)
                corners = _corners(values[:4] if legend.keypoints else values)
            except ValueError:
                builder.left_out.append(f"{where} is not a class and a box in fractions of 1")
                continue
            if class_id in legend.names:
                box = [corner * side for corner, side in zip(corners, size * 2, strict=True)]
                is_scored = len(values) == 5 and 0 < values[4] < 1
                yield Label(where, legend.names[int(class_id)], box, by_model=is_scored)
            else:
                builder.left_out.append(f"{where}: no class has the number {class_id:g}")


def _fields(line: str) -> list[str]:
    """A comma separates values, unless something else already does."""
    line = line.partition("#")[0]
    fields = [field.strip(",") for field in line.replace(";", " ").split() if field.strip(",")]
    return fields if len(fields) >= 5 else re.findall(r"[^\s,;]+", line)


def _corners(values: Sequence[float]) -> tuple[float, float, float, float]:
    """From a polygon, or a centre and size that a score, a track or keypoints may follow."""
    visibilities = set(values[6::3])
    has_keypoints = len(values) % 3 == 1 and 2 in visibilities and visibilities <= {0, 1, 2}
    is_score_or_track = len(values) == 5 and (0 <= values[4] <= 1 or values[4].is_integer())
    if len(values) >= 6 and len(values) % 2 == 0 and not has_keypoints:
        corners = around(values)
    elif len(values) == 4 or has_keypoints or is_score_or_track:
        x, y, width, height = values[:4]
        corners = x - width / 2, y - height / 2, x + width / 2, y + height / 2
    else:
        raise ValueError(values)
    if max(corners) > 2:  # pixels
        raise ValueError(values)
    return corners
