"""Which frames teach and which judge. A test split does neither."""

from __future__ import annotations

import hashlib
import logging
from dataclasses import replace
from pathlib import Path

from uw_detector.datasets import Dataset, dataset_splits, load_dataset
from uw_detector.errors import UwDetectorError

HELD_OUT_EVERY = 10
MAX_RUN = 40


def training_splits(path: Path) -> tuple[Dataset, Dataset]:
    train = load_dataset(path, "train")
    if "val" in dataset_splits(path):
        val = load_dataset(path, "val").in_classes(train.class_names)
    else:
        train, val = _hold_out(train)
    for name, split in (("training", train), ("validation", val)):
        if not any(len(sample.truth) for sample in split.samples):
            raise UwDetectorError(f"{path} has no labelled object among its {name} images")
    return train, val


def _hold_out(data: Dataset) -> tuple[Dataset, Dataset]:
    """Whole runs of neighbours, which look alike: single frames would flatter the score."""
    run = min(max(len(data.samples) // (3 * HELD_OUT_EVERY), 1), MAX_RUN)
    held = [index // run % HELD_OUT_EVERY == 1 for index in range(len(data.samples))]
    logging.getLogger(__name__).info("No val split: %d images are held out of train", sum(held))
    train, val = (
        replace(data, samples=[s for s, out in zip(data.samples, held, strict=True) if out == side])
        for side in (False, True)
    )
    return train, val


def fingerprint(*splits: Dataset) -> str:
    """Changes with a class, an image's name or a label, but not with the folder's place."""
    digest = hashlib.sha256()
    for split in splits:
        digest.update(repr(split.class_names).encode())
        for sample in split.samples:
            labels = sample.labels
            digest.update(ascii(sample.path.name).encode())
            digest.update(labels.boxes.tobytes() + labels.class_ids.tobytes())
    return digest.hexdigest()[:16]
