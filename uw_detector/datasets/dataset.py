"""A labelled set of images, whatever format it came from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from uw_detector.class_names import class_matches, renamed
from uw_detector.detections import Detections
from uw_detector.support.arrays import Floats, Integers


class NoLoss(str):
    """A line on something that is left out, but that never was a label."""


def losses(left_out: Sequence[str]) -> list[str]:
    return [line for line in left_out if not isinstance(line, NoLoss)]


@dataclass(frozen=True, eq=False)
class Sample:
    """One image. Its `labels` score 1, or 0 for a crowd or a difficult object."""

    path: Path
    labels: Detections
    areas: Floats | None = None  # per label, where the data states them: COCO's are of the mask
    unchecked: bool = False  # a model wrote its labels, and nobody has changed them

    @property
    def truth(self) -> Detections:
        """The objects that a detector must find."""
        return self.labels[self.labels.scores > 0]


@dataclass(frozen=True, eq=False)
class Dataset:
    """`samples` are sorted by name. What had to be left out is told in a line each."""

    class_names: tuple[str, ...]
    samples: Sequence[Sample]
    lost_images: Sequence[str] = ()  # labelled, but missing or unreadable
    left_out: Sequence[str] = ()  # bad boxes, and images that were never labelled

    def in_classes(self, class_names: Sequence[str]) -> Dataset:
        """The same images with ids that index `class_names`. Other classes' labels are dropped."""
        new_ids = class_mapping(self.class_names, class_names)
        samples = []
        for sample in self.samples:
            kept = new_ids[sample.labels.class_ids] >= 0
            areas = None if sample.areas is None else sample.areas[kept]
            samples.append(replace(sample, labels=renumbered(sample.labels, new_ids), areas=areas))
        return replace(self, class_names=tuple(class_names), samples=samples)

    def renamed(self, renames: Sequence[tuple[str, str]]) -> Dataset:
        names = renamed(self.class_names, renames)
        return replace(self, class_names=names).in_classes(tuple(dict.fromkeys(names)))


def class_mapping(old_names: Sequence[str], new_names: Sequence[str]) -> Integers:
    """Each old class's index among the new ones, by name, or -1."""
    return np.array(class_matches(old_names, new_names), np.int64)


def renumbered(detections: Detections, new_ids: Integers) -> Detections:
    """Applies a `class_mapping`, dropping the rows whose class has no place."""
    ids = new_ids[detections.class_ids]
    kept = ids >= 0
    return Detections(detections.boxes[kept], detections.scores[kept], ids[kept])
