"""Writes a model's labels as a YOLO folder, for a person to correct in a labelling tool."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import yaml

from uw_detector.datasets.model_marks import marked
from uw_detector.detections import Detections

LAYOUT = {"train": "images", "val": []}  # given them twice, CVAT would import each box twice
LINE = "{} {:.6f} {:.6f} {:.6f} {:.6f}\n"


def write_class_lists(folder: Path, class_names: Sequence[str]) -> None:
    """CVAT reads data.yaml, Label Studio classes.txt, and labelImg the one beside the labels."""
    for name in ("images", "labels"):
        (folder / name).mkdir(parents=True)
    layout = {**LAYOUT, "names": dict(enumerate(class_names))}
    (folder / "data.yaml").write_text(yaml.safe_dump(layout, allow_unicode=True), "utf-8")
    for place in (folder, folder / "labels"):
        (place / "classes.txt").write_text("\n".join(class_names) + "\n", "utf-8")


def write_labelled(
    folder: Path,
    name: str,
    file: bytes,
    size: tuple[int, int],
    found: Detections,
    class_names: Sequence[str],
) -> None:
    """`file` is the image, encoded as its `name` says."""
    class_ids, image = found.class_ids.tolist(), folder / "images" / name
    names = [class_names[it] for it in class_ids]
    image.write_bytes(marked(file, list(zip(names, found.boxes.tolist(), strict=True))))
    corners = found.boxes.reshape(-1, 2, 2) / size
    boxes = np.hstack([corners.mean(axis=1), corners[:, 1] - corners[:, 0]]).tolist()
    lines = (LINE.format(class_id, *box) for class_id, box in zip(class_ids, boxes, strict=True))
    (folder / "labels" / f"{image.stem}.txt").write_text("".join(lines))
