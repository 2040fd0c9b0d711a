"""Which frames teach and which judge. A test split does neither."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from uw_detector.datasets import Dataset, DatasetFiles
from uw_detector.datasets.splits import WHOLE, split_named

HELD_OUT_EVERY = 10
MAX_RUN = 40

log = logging.getLogger(__name__)


def training_splits(path: Path) -> tuple[Dataset, Dataset]:
    files = DatasetFiles(path)
    train = files.load("train")
    if "val" in files.splits:
        val = files.load("val").in_classes(train.class_names)
    else:
        train, val = _hold_out(train)
        log.info("No val split: %d images are held out of train", len(val.samples))
    return train, val


def scoring_split(path: Path, split: str | None, learned: Collection[str]) -> tuple[str, Dataset]:
    """`learned` has the fingerprints of the data that the models to be scored were trained on."""
    files, data = DatasetFiles(path), None
    if files.splits in ([], ["train"]) and split_named(split or "val") == "val":
        data = files.load("train")
        train, val = _hold_out(data)
        if fingerprint(train, val) in learned:
            log.info("A model was trained on %s: using the images that it held out", path)
            return "val", val
    split = files.choose_split(split)
    return split, data if data and split == WHOLE else files.load(split)


def _hold_out(data: Dataset) -> tuple[Dataset, Dataset]:
    """Whole runs of neighbours, which look alike: single frames would flatter the score."""
    run = min(max(len(data.samples) // (3 * HELD_OUT_EVERY), 1), MAX_RUN)
    held = [index // run % HELD_OUT_EVERY == 1 for index in range(len(data.samples))]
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
