"""Reads labelled data sets, as they are downloaded or exported. See docs/datasets.md."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from uw_detector.datasets.dataset import Dataset, Sample
from uw_detector.datasets.sources import open_source
from uw_detector.datasets.splits import WHOLE, split_named
from uw_detector.errors import UwDetectorError

__all__ = ["Dataset", "DatasetFiles", "Sample", "checked_part", "load_dataset"]

FAULTS_LOGGED = 20
log = logging.getLogger(__name__)


class DatasetFiles:
    """A data set whose files have been listed, but not yet read."""

    def __init__(self, path: Path) -> None:
        self._path, (self._format, self._readers, self.missing) = path, open_source(path)
        _log_left_out(self.missing)
        self.splits = [] if list(self._readers) == [WHOLE] else sorted(self._readers)

    def choose_split(self, split: str | None) -> str:
        """The split to score: the one asked for, else test, else val. Never train by default."""
        path, splits = self._path, self.splits
        if not splits:
            log.info("%s has no splits: using all of it", path)
            return WHOLE
        if split is not None:
            return split
        held_out = [name for name in ("test", "val") if name in splits]
        if not held_out:
            raise UwDetectorError(
                f"{path} has no test or val split, and a model scores too well on its own training "
                f"images: choose with --split {' or '.join(splits)}"
            )
        log.info("Using the %s split (--split chooses among %s)", held_out[0], ", ".join(splits))
        return held_out[0]

    def load(self, split: str) -> Dataset:
        path, splits = self._path, self.splits
        name = WHOLE if not splits else split if split in splits else split_named(split)
        if name is None or name not in self._readers:
            raise UwDetectorError(f"{path} has no split {split!r}: it has {', '.join(splits)}")
        dataset = self._readers[name]()
        faults = [*dataset.lost_images, *dataset.left_out]
        objects = sum(len(sample.labels) for sample in dataset.samples)
        if not dataset.samples or (faults and not objects):
            cause = f": {faults[0]}" if faults else ""
            raise UwDetectorError(f"{path} has no usable labelled image{cause}")
        log.info("Read %d images with %d boxes (%s)", len(dataset.samples), objects, self._format)
        _log_left_out(dataset.lost_images)
        _log_left_out(dataset.left_out)
        return dataset


def checked_part(dataset: Dataset, path: Path) -> Dataset:
    """Without the images whose labels are still a model's, since those are no truth."""
    samples = [sample for sample in dataset.samples if not sample.unchecked]
    cure = "correct them, or pass --checked if a person has found them right"
    if not samples:
        raise UwDetectorError(f"a model wrote the labels of {path}, and none has changed: {cure}")
    if not (count := len(dataset.samples) - len(samples)):
        return dataset
    log.warning("Left out: %s", line := f"{count} images have a model's labels, unchanged: {cure}")
    return replace(dataset, samples=samples, left_out=[*dataset.left_out, line])


def load_dataset(path: Path, split: str) -> Dataset:
    """One split, or all of a data set that has none. Logs what it has to leave out."""
    return DatasetFiles(path).load(split)


def _log_left_out(faults: Sequence[str]) -> None:
    for fault in faults[:FAULTS_LOGGED]:
        log.warning("Left out: %s", fault)
    if len(faults) > FAULTS_LOGGED:
        log.warning("Left out: %d more; `evaluate --json` lists all", len(faults) - FAULTS_LOGGED)
