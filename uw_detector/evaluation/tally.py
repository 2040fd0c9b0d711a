"""Gathers one model's results, frame by frame, in memory that barely grows."""

from __future__ import annotations

import heapq
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from uw_detector.class_names import class_index, find_class, united
from uw_detector.datasets.dataset import class_mapping, renumbered
from uw_detector.detections import Detections
from uw_detector.errors import UwDetectorError
from uw_detector.evaluation.metrics import OperatingPoint, Scorer, Scores
from uw_detector.evaluation.mistakes import Review, review
from uw_detector.imaging.files import shrunk
from uw_detector.recordings import Frame
from uw_detector.support.arrays import Image, Integers

WORST_FRAMES = 12
PICTURE_SIZE = 960

log = logging.getLogger(__name__)


class BadFrame(NamedTuple):
    name: str
    image: Image
    scale: float  # from the review's pixels to the image's
    review: Review


class RealTime(NamedTuple):
    """A replay at the recording's own pace, in which a dropped frame's objects are misses."""

    latencies: Sequence[float | None]  # seconds from frame to result; None for a dropped frame
    scores: Scores

    @property
    def dropped(self) -> int:
        return self.latencies.count(None)


@dataclass(frozen=True, eq=False)
class Result:
    model: str
    setup: str  # how the model ran
    threshold: float  # at which precision, recall and the mistakes are counted
    class_names: tuple[str, ...]
    scores: Scores
    confusion: Integers  # labelled class x class found; the last of each is "nothing"
    worst: Sequence[BadFrame]
    latencies: Sequence[float | None]  # seconds
    class_thresholds: Mapping[str, float]  # where they differ from `threshold`
    real_time: RealTime | None = None

    @property
    def point(self) -> OperatingPoint:
        return self.scores.at_each(self.threshold, self.class_thresholds)

    @property
    def false_alarms_per_frame(self) -> float:
        return self.point.false_alarms / self.scores.frames

    @property
    def alarmed(self) -> float:
        return self.scores.alarmed_at(self.threshold, self.class_thresholds)

    def threshold_of(self, class_name: str) -> float:
        return self.class_thresholds.get(class_name, self.threshold)


class Tally:
    """Scores under the data's class names. `classes`, if given, are the only ones looked at."""

    def __init__(
        self,
        model: str,
        model_classes: Sequence[str],
        data_classes: Sequence[str],
        threshold: float,
        classes: Sequence[str] = (),
        class_thresholds: Mapping[str, float] | None = None,
    ) -> None:
        self.model, self.threshold = model, threshold
        self.class_names = _classes_to_score(model_classes, data_classes, classes)
        # By way of all the names, so that a class left out cannot pass for its namesake.
        names = united(data_classes, model_classes)
        places = np.array(
            [self.class_names.index(it) if it in self.class_names else -1 for it in names]
        )
        self._found_ids = places[class_mapping(model_classes, names)]
        self._label_ids = places[class_mapping(data_classes, names)]
        self._own = {
            self.class_names[place]: threshold
            for name, threshold in (class_thresholds or {}).items()
            if (place := self._found_ids[class_index(name, model_classes)]) >= 0
        }
        self._lowest = np.array(
            [self._own.get(it, threshold) for it in self.class_names], np.float32
        )
        listed = [name for name in self.class_names if find_class(name, data_classes) is not None]
        self._scorer = Scorer(self.class_names, listed)
        self._confusion = np.zeros((len(self.class_names) + 1,) * 2, np.int64)
        self._latencies: list[float | None] = []
        self._worst: list[tuple[int, int, BadFrame]] = []

    def add(self, frame: Frame, found: Detections | None, latency: float | None = None) -> None:
        """`found` has the model's class ids, and is None for a frame that got no result."""
        truth = frame.truth or Detections()
        labels = renumbered(truth, self._label_ids)
        areas = None if frame.areas is None else frame.areas[self._label_ids[truth.class_ids] >= 0]
        found = renumbered(found or Detections(), self._found_ids)
        self._scorer.add(labels, found, areas)
        self._latencies.append(latency)
        judged = review(labels, found[found.scores >= self._lowest[found.class_ids]])
        np.add.at(self._confusion, tuple(judged.confusions.T), 1)
        self._keep_if_bad(frame, judged.of_classes(self._label_ids))

    def scores(self) -> Scores:
        return self._scorer.scores()

    def result(self, setup: str) -> Result:
        scores = self.scores()
        for index, name in enumerate(self.class_names):
            if scores.labels and name in scores.classes and index not in self._found_ids:
                log.warning(
                    "%s has no class %r, which scores 0: --classes can leave it out",
                    self.model,
                    name,
                )
        scored = [index for index, name in enumerate(self.class_names) if name in scores.classes]
        worst = [
            frame._replace(review=frame.review.of_classes(scored))
            for *_, frame in sorted(self._worst, reverse=True)
        ]
        worst.sort(key=lambda frame: -frame.review.mistakes)
        return Result(
            self.model,
            setup,
            self.threshold,
            self.class_names,
            scores,
            self._confusion,
            [frame for frame in worst if frame.review.mistakes],
            self._latencies,
            self._own,
        )

    def _keep_if_bad(self, frame: Frame, judged: Review) -> None:
        if judged.mistakes > (self._worst[0][0] if len(self._worst) == WORST_FRAMES else 0):
            image = shrunk(frame.image, PICTURE_SIZE)
            scale = image.shape[1] / frame.image.shape[1]
            bad = BadFrame(frame.name, image, scale, judged)
            heapq.heappush(self._worst, (judged.mistakes, -len(self._latencies), bad))
            if len(self._worst) > WORST_FRAMES:
                heapq.heappop(self._worst)


def _classes_to_score(
    model_classes: Sequence[str], data_classes: Sequence[str], chosen: Sequence[str]
) -> tuple[str, ...]:
    names = united(data_classes, model_classes)
    for name in chosen:
        if find_class(name, names) is None:
            raise UwDetectorError(f"unknown class {name!r}: the data has {', '.join(data_classes)}")
    if chosen and all(find_class(name, data_classes) is None for name in chosen):
        raise UwDetectorError(f"the data never labels {' or '.join(chosen)}")
    wanted = {class_index(name, names) for name in chosen}
    return tuple(name for place, name in enumerate(names) if place in wanted or not wanted)
