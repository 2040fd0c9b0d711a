"""Label Studio's own JSON: a list of tasks."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from uw_detector.datasets.builder import Builder, Label, Size, around, number, reading, turned
from uw_detector.datasets.dataset import Dataset
from uw_detector.datasets.folders import Finder
from uw_detector.errors import UwDetectorError
from uw_detector.imaging.files import is_image_name

NOT_SHAPES = ("choices", "textarea", "rating", "number", "relation", "taxonomy")


def is_label_studio(path: Path) -> bool:
    text = path.read_bytes() if path.suffix.lower() == ".json" else b""
    return bool(re.match(rb"\W*\[", text) and b'"original_width"' in text and b'"result"' in text)


def read_label_studio(path: Path) -> Dataset:
    builder, finder = Builder(), Finder()
    try:
        for task in reading(json.loads(path.read_bytes())):
            places = (unquote(str(it)) for it in task["data"].values())
            name = next(it for it in places if is_image_name(it.rpartition("/")[2]))
            folders = path.parent / "images", path.parent, path.absolute().parent.parent / "images"
            image = next(
                filter(None, (finder.find(it, name.rpartition("/")[2]) for it in folders)), None
            )
            done = [it for it in task.get("annotations", ()) if not it.get("was_cancelled")]
            if len(done) != 1:
                builder.left_out.append(f"{name} has {len(done)} annotations in {path}, not one")
            elif image is None:
                builder.lost_images.append(f"{name} is missing from {path.parent}")
            elif size := builder.measure(image):
                labels = (_label(f"{path}, {name}", it, size, builder) for it in done[0]["result"])
                builder.add(image, size, filter(None, labels))
    except (ValueError, LookupError, TypeError, AttributeError, StopIteration) as error:
        raise UwDetectorError(f"{path} is not Label Studio's JSON export of images") from error
    dataset = builder.finish()
    return dataset.in_classes(sorted(dataset.class_names))


def _label(where: str, result: dict[str, Any], size: Size, builder: Builder) -> Label | None:
    kind, value, (across, down) = result["type"], result.get("value"), (it / 100 for it in size)
    if kind in NOT_SHAPES:
        return None
    if kind not in ("rectanglelabels", "polygonlabels") or not value or len(value[kind]) != 1:
        builder.left_out.append(f"{where}: its {kind} is no rectangle or polygon with one label")
        return None
    if kind == "polygonlabels":
        box = around([it for x, y in value["points"] for it in (x * across, y * down)])
    else:
        x, y = number(value["x"]) * across, number(value["y"]) * down
        corners = x, y, x + number(value["width"]) * across, y + number(value["height"]) * down
        box = turned(corners, number(value.get("rotation", 0)), pivot=(x, y))
    return Label(where, value[kind][0], box)
