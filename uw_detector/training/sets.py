"""Several data sets as one, matched by class name."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uw_detector.class_names import check_renames, united
from uw_detector.datasets import Dataset
from uw_detector.datasets.dataset import class_mapping
from uw_detector.datasets.held_out import fingerprint, training_splits
from uw_detector.errors import UwDetectorError
from uw_detector.support.arrays import Array

# A set weighs its size to this power: a small one counts, and yet is not learned by heart.
BALANCE = 2 / 3

log = logging.getLogger(__name__)


class TrainingSet(NamedTuple):
    """Its class ids are those of the whole run."""

    name: str
    train: Dataset
    val: Dataset
    listed: Array  # per class: whether an unlabelled place is known to be free of it
    fingerprint: str


def load_sets(
    paths: Sequence[Path], renames: Sequence[tuple[str, str]] = (), kept: Sequence[str] = ()
) -> list[TrainingSet]:
    """The classes are those that any set lists, in order of first mention, then the `kept`."""
    splits = [training_splits(path) for path in paths]
    check_renames(renames, [name for train, _ in splits for name in train.class_names])
    splits = [(train.renamed(renames), val.renamed(renames)) for train, val in splits]
    classes = united(*(train.class_names for train, _ in splits), kept)
    if count := sum(it.unchecked for pair in splits for part in pair for it in part.samples):
        log.warning("%d images have a model's labels, unchanged: its mistakes are learned", count)
    sets = [
        TrainingSet(
            path.resolve().name,
            train.in_classes(classes),
            val.in_classes(classes),
            class_mapping(classes, train.class_names) >= 0,
            fingerprint(train, val),
        )
        for path, (train, val) in zip(paths, splits, strict=True)
    ]
    for name, side in (("training", 0), ("validation", 1)):
        if not any(len(sample.truth) for pair in splits for sample in pair[side].samples):
            raise UwDetectorError(
                f"no {name} image of {' or '.join(map(str, paths))} has a labelled object"
            )
    return sets


def shares(sets: Sequence[TrainingSet]) -> Array:
    """Each set's share of the crops."""
    weights = np.array([len(one.train.samples) for one in sets]) ** BALANCE
    return np.asarray(weights / weights.sum())
