"""The one value that carries boxes through the package."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from uw_detector.support.arrays import Array, Floats, Integers


@dataclass(frozen=True, eq=False, init=False)
class Detections:
    """The objects in one image, column by column. The arrays are read-only copies."""

    boxes: Floats  # N x 4: x1, y1, x2, y2 in pixels
    scores: Floats  # N, from 0 to 1; labels score 1
    class_ids: Integers  # N, indices into the class names

    def __init__(
        self, boxes: ArrayLike = (), scores: ArrayLike = (), class_ids: ArrayLike = ()
    ) -> None:
        columns: dict[str, Array] = {
            "boxes": np.array(boxes, np.float32, ndmin=2),
            "scores": np.array(scores, np.float32, ndmin=1),
            "class_ids": np.array(class_ids, np.int64, ndmin=1),
        }
        if not columns["boxes"].size:
            columns["boxes"] = np.empty((0, 4), np.float32)
        shapes, count = [column.shape for column in columns.values()], len(columns["scores"])
        if shapes != [(count, 4), (count,), (count,)]:
            raise ValueError(f"boxes, scores and class_ids must be N x 4, N and N, not {shapes}")
        for name, column in columns.items():
            column.flags.writeable = False
            object.__setattr__(self, name, column)

    @classmethod
    def joined(cls, parts: Sequence[Detections]) -> Detections:
        columns = zip(*((it.boxes, it.scores, it.class_ids) for it in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: Array | slice) -> Detections:
        """The rows that a mask, an index array or a slice selects."""
        return Detections(self.boxes[rows], self.scores[rows], self.class_ids[rows])

    def with_boxes(self, boxes: ArrayLike) -> Detections:
        """The same objects in other coordinates."""
        return Detections(boxes, self.scores, self.class_ids)


def box_areas(boxes: Array) -> Array:
    sides = boxes[:, 2:].astype(np.float64) - boxes[:, :2]
    return np.asarray(sides[:, 0] * sides[:, 1])


def overlaps(boxes: Array, others: Array, crowds: Array | bool = False) -> Array:
    """IoU, boxes x others. With one of the `crowds`, it is the share of the box inside it."""
    a, b = boxes.astype(np.float64).T[:, :, None], others.astype(np.float64).T
    width = np.minimum(a[2], b[2]) - np.maximum(a[0], b[0])
    height = np.minimum(a[3], b[3]) - np.maximum(a[1], b[1])
    shared = np.maximum(width, 0) * np.maximum(height, 0)
    own = box_areas(boxes)[:, None]
    union = np.where(crowds, own, own + box_areas(others) - shared)
    return np.asarray(shared / np.maximum(union, 1e-12))
