"""COCO JSON, which is also DUO's format."""

from __future__ import annotations

import json
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from uw_detector.datasets.builder import Builder, Label, around, is_set, number, reading, turned
from uw_detector.datasets.dataset import Dataset
from uw_detector.datasets.folders import KIND, Finder
from uw_detector.datasets.splits import WHOLE, Source, split_named
from uw_detector.errors import UwDetectorError

Entry = dict[str, Any]
MODEL_LABELLED = "Model-labelled by uw_detector"  # the description of what `detect --coco` writes
COCO_KEYS = re.compile(rb'"(categories|file_name)"\s*:')


def find_coco(root: Path, files: Sequence[Path]) -> list[Source]:
    """Files of a model's predictions are sources of their own."""
    found: dict[bool, list[Path]] = {False: [], True: []}
    for path in files:
        text = path.read_bytes() if path.suffix.lower() == ".json" else b""
        is_coco = COCO_KEYS.search(text) and path.name != "notes.json"  # that is Label Studio's
        if is_coco or (text and path.name.lower().startswith("instances")):
            found[MODEL_LABELLED.encode() in text[:200]].append(path)
    alone = [Source(f"COCO in {path}", {WHOLE: partial(read_coco, path)}) for path in found[True]]
    # COCO's own downloads keep captions and keypoints beside the instances.
    chosen = [path for path in found[False] if path.name.lower().startswith("instances")]
    chosen = chosen or found[False]
    splits: dict[str, Path] = {}
    for path in chosen:
        split = _split_of(path.relative_to(root)) or (path.stem if len(chosen) > 1 else WHOLE)
        if splits.setdefault(split, path) != path:
            raise UwDetectorError(f"both {splits[split]} and {path} hold labels: name one of them")
    readers = {split: partial(read_coco, path) for split, path in splits.items()}
    if not chosen:
        return alone
    return [Source(f"COCO in {os.path.commonpath(chosen)}", readers), *alone]


def read_coco(path: Path) -> Dataset:
    try:
        coco = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise UwDetectorError(f"{path} is not valid JSON: {error}") from error
    try:
        parts = coco["images"], coco.get("annotations") or [], coco["categories"]
        return _read(path, *parts, MODEL_LABELLED in str(coco.get("info")))
    except KeyError as error:
        raise UwDetectorError(f"{path} is not a COCO label file: it lacks {error}") from error
    except (AttributeError, TypeError) as error:
        raise UwDetectorError(
            f"{path} is not a COCO label file: it needs lists of images, annotations and categories"
        ) from error


def _read(
    path: Path, images: list[Entry], annotations: list[Entry], categories: list[Entry], ours: bool
) -> Dataset:
    for kind, entries in (("images", images), ("categories", categories)):
        if len({_id(entry["id"]) for entry in entries}) < len(entries):
            raise UwDetectorError(f"{path}: two {kind} share an id, so their labels are mixed up")
    names = _class_names(categories, annotations)
    builder = Builder(names.values())
    annotations_of = defaultdict(list)
    for annotation in annotations:
        annotations_of[_id(annotation["image_id"])].append(annotation)
    finder = Finder()
    folder = _image_folder(path, [image["file_name"] for image in images], finder)
    for image in reading(images):
        name, own = image["file_name"], annotations_of.pop(_id(image["id"]), [])
        file = finder.find(folder, name)
        if file is None:
            builder.lost_images.append(f"{name} is missing from {folder}")
        elif size := builder.measure(file, (image.get("width"), image.get("height"))):
            labels = (_label(annotation, name, names, builder) for annotation in own)
            builder.add(file, size, filter(None, labels), ours)
    for image_id in annotations_of:
        builder.left_out.append(f"{path} has boxes for image id {image_id}, but no such image")
    return builder.finish()


def _label(annotation: Entry, image: str, names: dict[str, str], builder: Builder) -> Label | None:
    where = f"{image}, annotation {annotation.get('id', 'with no id')}"
    category, box = _id(annotation.get("category_id")), annotation.get("bbox")
    if category not in names:
        builder.left_out.append(f"{where}: no category has the id {category}")
        return None
    # CVAT, the one tool that writes attributes, calls every mask a crowd.
    attributes = annotation.get("attributes")
    attributes = attributes if isinstance(attributes, dict) else {}
    is_mask = "occluded" in attributes and isinstance(annotation.get("segmentation"), dict)
    try:
        if box:
            x, y, width, height = map(number, box)
            corners = turned((x, y, x + width, y + height), number(attributes.get("rotation", 0)))
        else:
            corners = around([number(it) for part in annotation["segmentation"] for it in part])
    except (TypeError, ValueError, KeyError):
        builder.left_out.append(f"{where}: the bbox {box} is not four numbers")
        return None
    area, own = annotation.get("area"), (corners[2] - corners[0]) * (corners[3] - corners[1])
    return Label(
        where,
        names[category],
        corners,
        (is_set(annotation.get("iscrowd")) and not is_mask) or is_set(annotation.get("ignore")),
        area if isinstance(area, int | float) and area > 0 else own,
        "score" in annotation,
    )


def _class_names(categories: list[Entry], annotations: list[Entry]) -> dict[str, str]:
    """By id. Roboflow adds a category that only groups the others, which is no class."""
    used = {_id(annotation.get("category_id")) for annotation in annotations}
    groups = {c.get("supercategory") for c in categories if c.get("supercategory") != c["name"]}
    return {
        _id(category["id"]): str(category["name"])
        for category in categories
        if _id(category["id"]) in used or category["name"] not in groups
    }


def _image_folder(path: Path, names: Sequence[str], finder: Finder) -> Path:
    """One folder for the whole file, since splits may reuse each other's file names."""
    beside = path.absolute().parent
    roots = [beside, beside.parent]
    if KIND.search(beside.parent.name):  # as in annotations/coco
        roots.append(beside.parent.parent)
    homes = [finder.find(root, name) for name in ("images", "JPEGImages", "data") for root in roots]
    with suppress(OSError):
        homes += (it for root in roots for it in sorted(root.iterdir()) if KIND.search(it.name))
    general = [beside, *filter(None, homes), beside.parent]
    split, label = _split_of(Path(beside.name, path.name)), path.stem.removeprefix("instances_")
    own = [
        folder
        for parent in general
        if parent.is_dir()
        for folder in parent.iterdir()
        if folder.name == label or (split and split_named(folder.name) == split)
    ]
    own += filter(None, [finder.find(folder, "images") for folder in own])
    probes = names[:: len(names) // 100 + 1]
    for folder in sorted(own) + general:
        if any(finder.find(folder, name) for name in probes):
            return folder
    return min(own, default=beside)


def _split_of(path: Path) -> str | None:
    words = [*re.split(r"[\W_]+", path.stem), *reversed(path.parent.parts)]
    return next(filter(None, map(split_named, words)), None)


def _id(value: object) -> str:
    """Tools write the same id as 7, 7.0 and "7"."""
    return str(value).removesuffix(".0")
