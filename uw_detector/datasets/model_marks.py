"""Tells labels that a model wrote from those that a person has changed.

The model's boxes are noted after the end of the image file, where decoders do not look. So they
stay with the image through any tool, archive or new name.
"""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from uw_detector.class_names import class_key

MARK = b"\nuw_detector model-labelled 1 "
MAX_BYTES = 2**18
TOLERANCE = 2.0  # pixels, for tools that round
Boxes = Sequence[tuple[str, Sequence[float]]]  # each with its class


def marked(file: bytes, boxes: Boxes) -> bytes:
    rows = [(name, [round(side, 1) for side in box]) for name, box in boxes]
    return file.partition(MARK)[0] + MARK + json.dumps(rows).encode()


def still_as_marked(image: Path, boxes: Boxes) -> bool:
    with image.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - MAX_BYTES, 0))
        _, found, note = file.read().rpartition(MARK)
    try:
        return bool(found) and same_boxes(json.loads(note), boxes)
    except (ValueError, TypeError, AttributeError):
        return False


def same_boxes(some: Boxes, others: Boxes) -> bool:
    if len(some) != len(others) or not some:
        return len(some) == len(others)
    keys = [np.array([class_key(name) for name, _ in boxes]) for boxes in (some, others)]
    a, b = (np.array([box for _, box in boxes], float) for boxes in (some, others))
    same = (keys[0][:, None] == keys[1]) & (np.abs(a[:, None] - b).max(axis=2) <= TOLERANCE)
    return bool(same.any(axis=0).all() and same.any(axis=1).all())
