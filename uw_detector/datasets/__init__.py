"""Reads labelled data sets."""

from __future__ import annotations

import json
from collections import defaultdict
from pathlib import Path

from uw_detector.datasets.dataset import Dataset, Sample
from uw_detector.detections import Detections

__all__ = ["Dataset", "Sample", "dataset_splits", "load_dataset"]


def dataset_splits(path: Path) -> list[str]:
    files = sorted(path.glob("annotations/instances_*.json"))
    return [file.stem.removeprefix("instances_") for file in files]


def load_dataset(path: Path, split: str) -> Dataset:
    coco = json.loads((path / "annotations" / f"instances_{split}.json").read_bytes())
    ids = {category["id"]: index for index, category in enumerate(coco["categories"])}
    labels = defaultdict(list)
    for label in coco["annotations"]:
        x, y, width, height = label["bbox"]
        row = (x, y, x + width, y + height), 1 - label["iscrowd"], ids[label["category_id"]]
        labels[label["image_id"]].append(row)
    samples = [
        Sample(
            path / "images" / split / image["file_name"],
            Detections(*zip(*labels[image["id"]], strict=True)),
        )
        for image in sorted(coco["images"], key=lambda image: image["file_name"])
    ]
    return Dataset(tuple(category["name"] for category in coco["categories"]), samples)
