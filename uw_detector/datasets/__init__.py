"""Reads labelled data sets: COCO (as DUO is), YOLO and Pascal VOC. See docs/datasets.md."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from uw_detector.datasets.coco import find_coco, read_coco
from uw_detector.datasets.dataset import Dataset, Sample
from uw_detector.datasets.folders import files_under
from uw_detector.datasets.splits import WHOLE, Source, split_named
from uw_detector.datasets.voc import find_voc
from uw_detector.datasets.yolo import YAML_SUFFIXES, find_darknet, find_yolo, open_yaml
from uw_detector.errors import UwDetectorError

__all__ = ["Dataset", "DatasetFiles", "Sample", "load_dataset"]

FAULTS_LOGGED = 20
log = logging.getLogger(__name__)


class DatasetFiles:
    """A data set whose files have been listed, but not yet read."""

    def __init__(self, path: Path) -> None:
        self._path, (self._format, self._readers) = path, _open(path)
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


def load_dataset(path: Path, split: str) -> Dataset:
    """One split, or all of a data set that has none. Logs what it has to leave out."""
    return DatasetFiles(path).load(split)


def _log_left_out(faults: Sequence[str]) -> None:
    for fault in faults[:FAULTS_LOGGED]:
        log.warning("Left out: %s", fault)
    if len(faults) > FAULTS_LOGGED:
        log.warning("Left out: %d more; `evaluate --json` lists all", len(faults) - FAULTS_LOGGED)


def _open(path: Path) -> Source:
    if not path.exists():
        raise UwDetectorError(f"{path} does not exist")
    if path.is_file() and path.suffix.lower() == ".json":
        return Source("COCO", {WHOLE: partial(read_coco, path)})
    source = open_yaml(path) if path.suffix.lower() in YAML_SUFFIXES else _recognise(path)
    if not source:
        raise UwDetectorError(
            f"{path} has no labels: expected COCO JSON, Pascal VOC XML, "
            "or YOLO text files with a data.yaml or classes.txt"
        )
    if "trainval" in source.splits:
        return Source(source.format, {"train": source.splits["trainval"], **source.splits})
    return source


def _recognise(root: Path) -> Source | None:
    files = list(files_under(root))
    top = [path for path in files if path.parent == root]
    # A data.yaml further down may be a conversion of the labels above it, so it comes later.
    return (
        find_yolo(top)
        or find_voc(root, files)
        or find_coco(root, files)
        or find_yolo(files)
        or find_darknet(root, files)
    )
