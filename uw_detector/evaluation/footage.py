"""Labelled frames, from a data set or a bag alike."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from uw_detector.class_names import check_renames, renamed
from uw_detector.datasets import Dataset, Sample, checked_part
from uw_detector.datasets.held_out import image_key, learned_images, scoring_split
from uw_detector.datasets.splits import WHOLE, split_named
from uw_detector.errors import UwDetectorError
from uw_detector.imaging.files import read_image
from uw_detector.recordings import Frame, Recording, is_bag, open_recording, progress
from uw_detector.recordings.bag_frames import BagRecording
from uw_detector.recordings.recording import Stored, steady_stamp

log = logging.getLogger(__name__)


class DatasetRecording(Recording):
    def __init__(self, path: Path, dataset: Dataset) -> None:
        super().__init__(path)
        self._samples = dataset.samples
        self.class_names, self.length = dataset.class_names, len(dataset.samples)

    def _stored(self) -> Iterator[Stored]:
        folder = os.path.commonpath([sample.path.absolute().parent for sample in self._samples])
        for index, sample in enumerate(self._samples):
            name = str(sample.path.absolute().relative_to(folder))
            yield Stored(name, partial(_decode, sample, name, steady_stamp(index, self.fps)))


def _decode(sample: Sample, name: str, stamp: int) -> Frame:
    return Frame(read_image(sample.path), name, stamp, sample.labels, sample.areas)


class Footage:
    """Can be played any number of times. What a pass could not read is known after it.

    `trainings` are the models' training records. Their images are not played, unless a training
    split is asked for.
    """

    def __init__(
        self,
        path: Path,
        split: str | None = None,
        topic: str | None = None,
        trainings: Sequence[Mapping[str, Any]] = (),
        renames: Sequence[tuple[str, str]] = (),
        checked: bool = False,
    ) -> None:
        self.path = path
        self.split: str | None = None
        self.left_out: list[str] = []
        self._lost: list[str] = []
        self.recording: Recording
        if is_bag(path):
            self.recording = open_recording(path, topic)
            if not self.recording.class_names:
                raise UwDetectorError(
                    f"{path} has no ground truth: label its frames, and score that data set"
                )
            if split:
                log.info("%s is a bag, which has no splits: using all of it", path)
            if isinstance(self.recording, BagRecording) and (about := self.recording.about):
                if (lacking := about.frames - (self.recording.length or 0)) > 0:
                    self._lost.append(f"{path} lacks {lacking} of its {about.frames} frames")
                if about.left_out:
                    self.left_out.append(f"{about.left_out} images or boxes never got into {path}")
        else:
            learned = {part for it in trainings for part in it.get("data", "").split()}
            split, dataset = scoring_split(path, split, learned)
            dataset = dataset if checked else checked_part(dataset, path)
            self.split = None if split == WHOLE else split_named(split) or split
            self.left_out, self._lost = list(dataset.left_out), list(dataset.lost_images)
            self.recording = DatasetRecording(path, dataset)
        check_renames(renames, self.recording.class_names)
        self.class_names = renamed(self.recording.class_names, renames)
        self._learned = set() if self.is_training else set().union(*map(learned_images, trainings))
        self.trained_on = 0

    @property
    def is_training(self) -> bool:
        return self.split in ("train", "trainval")

    def frames(self, activity: str) -> Iterator[Frame]:
        self.trained_on = played = 0
        for frame in progress(self.recording, self.recording.length, activity):
            if self._learned and image_key(frame.image) in self._learned:
                self.trained_on += 1
            else:
                played += 1
                yield frame
        if not played:
            raise UwDetectorError(f"a model was trained on every frame of {self}: score others")

    @property
    def lost(self) -> list[str]:
        """A line for each loss of labelled frames, which makes the score that of the rest."""
        lost = list(self._lost)
        if self.recording.skipped:
            lost.append(f"{self.recording.skipped} of the frames could not be decoded")
        if self.recording.cut:
            lost.append(f"{self.path} was cut short")
        return lost

    def __str__(self) -> str:
        return f"{self.path}, split {self.split}" if self.split else str(self.path)
