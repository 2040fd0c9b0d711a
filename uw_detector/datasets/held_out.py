"""Which frames teach and which judge. A test split does neither."""

from __future__ import annotations

import base64
import hashlib
import logging
import zlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from uw_detector.datasets import Dataset, DatasetFiles
from uw_detector.datasets.splits import WHOLE, split_named
from uw_detector.support.arrays import Image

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
    name = files.choose_split(split)
    data = data if data and name == WHOLE else files.load(name)
    # A split that is missing may be the one that should have been scored.
    return name, replace(data, left_out=[*data.left_out, *(() if split else files.missing)])


def _hold_out(data: Dataset) -> tuple[Dataset, Dataset]:
    """Whole runs of neighbours, which look alike: single frames would flatter the score."""
    run = min(max(len(data.samples) // (3 * HELD_OUT_EVERY), 1), MAX_RUN)
    held = [index // run % HELD_OUT_EVERY == 1 for index in range(len(data.samples))]
    train, val = (
        replace(data, samples=[s for s, out in zip(data.samples, held, strict=True) if out == side])
        for side in (False, True)
    )
    return train, val


def image_key(image: Image) -> int:
    """The same under any name, with any labels, and in a bag."""
    step = max(min(image.shape[:2]) // 128, 1)
    return zlib.crc32(image[::step, ::step].tobytes())


def packed(keys: Iterable[int]) -> str:
    return base64.b64encode(np.array(sorted(set(keys)), "<u4").tobytes()).decode()


def learned_images(training: Mapping[str, Any]) -> set[int]:
    """The keys of the images that a model was trained on, from its training record."""
    return set(np.frombuffer(base64.b64decode(training.get("images", "")), "<u4").tolist())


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
