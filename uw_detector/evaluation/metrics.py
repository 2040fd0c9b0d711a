"""COCO's average precision, and precision and recall at a threshold.

The figures are those of pycocotools, which needs minutes and gigabytes for a long dive. Here
frames stream through, and a detection that overlaps no label leaves only 9 bytes behind.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from uw_detector.detections import Detections
from uw_detector.errors import UwDetectorError
from uw_detector.evaluation import matching
from uw_detector.evaluation.matching import FALSE_ALARM, HIT, IOU_THRESHOLDS, SIZES
from uw_detector.support.arrays import Array, Floats

RECALLS = np.linspace(0, 1, 101)
AT_50, AT_75 = 0, 5  # places in IOU_THRESHOLDS
FRAMES_PER_BATCH = 256


class OperatingPoint(NamedTuple):
    """What a score threshold gives, at IoU 0.5."""

    threshold: float
    hits: int
    false_alarms: int
    misses: int

    @property
    def precision(self) -> float:
        return self.hits / max(self.hits + self.false_alarms, 1)

    @property
    def recall(self) -> float:
        return self.hits / max(self.hits + self.misses, 1)

    @property
    def f1(self) -> float:
        return 2 * self.hits / max(2 * self.hits + self.false_alarms + self.misses, 1)


@dataclass(frozen=True, eq=False)
class Accuracy:
    """The figures of one class, or of several together. With no label, every AP is NaN."""

    labels: int
    precisions: Array  # classes x sizes x IoU thresholds x RECALLS; NaN for a size with no label
    hit_scores: Floats  # ascending
    false_alarm_scores: Floats  # ascending

    @property
    def ap(self) -> float:
        return float(self.precisions[:, 0].mean())

    @property
    def ap50(self) -> float:
        return float(self.curve.mean())

    @property
    def ap75(self) -> float:
        return float(self.precisions[:, 0, AT_75].mean())

    @property
    def ap_by_size(self) -> dict[str, float | None]:
        return {
            name: None if np.isnan(values).all() else float(np.nanmean(values))
            for name, values in zip(SIZES, self.precisions.swapaxes(0, 1), strict=True)
            if name != "all"
        }

    @property
    def curve(self) -> Array:
        """Precision at each of RECALLS, at IoU 0.5."""
        return np.asarray(self.precisions[:, 0, AT_50].mean(axis=0))

    @property
    def best_threshold(self) -> float:
        """The score threshold with the best F1, or 1 if nothing was hit."""
        if not len(self.hit_scores):
            return 1.0
        hits = _count_from(self.hit_scores, self.hit_scores)
        false_alarms = _count_from(self.false_alarm_scores, self.hit_scores)
        return float(self.hit_scores[np.argmax(hits / (hits + false_alarms + self.labels))])

    def at(self, threshold: float) -> OperatingPoint:
        hits = int(_count_from(self.hit_scores, np.float32(threshold)))
        false_alarms = int(_count_from(self.false_alarm_scores, np.float32(threshold)))
        return OperatingPoint(threshold, hits, false_alarms, self.labels - hits)


@dataclass(frozen=True, eq=False)
class Scores(Accuracy):
    """The figures over every class that has a label. The others are `unscored`.

    Where no frame has a label, whatever is found of the classes looked for is a false alarm.
    """

    worst_false_alarms: Floats  # frames x classes: the highest score of one, or -1
    classes: dict[str, Accuracy]
    unscored: tuple[str, ...]

    @property
    def frames(self) -> int:
        return len(self.worst_false_alarms)

    def at_each(self, threshold: float, by_class: Mapping[str, float]) -> OperatingPoint:
        """Where some classes have thresholds of their own."""
        points = [it.at(by_class.get(name, threshold))[1:] for name, it in self.classes.items()]
        return OperatingPoint(threshold, *np.sum(points, axis=0).tolist())

    def alarmed_at(self, threshold: float, by_class: Mapping[str, float] | None = None) -> float:
        """The share of the frames that have a false alarm."""
        lowest = np.array([(by_class or {}).get(it, threshold) for it in self.classes], np.float32)
        return float(np.mean((self.worst_false_alarms >= lowest).any(axis=1)))


class _Judged(NamedTuple):
    """Detections of one class, in frame order."""

    scores: Floats
    stray: Array  # detections x sizes: near no label, so a false alarm at every IoU
    paired: Array
    outcomes: Array  # paired detections x sizes x IoU thresholds


class Scorer:
    """Takes frames one by one. Class ids index `class_names`, in labels and detections alike.

    `looked_for` are the classes that the data lists, if not all of them.
    """

    def __init__(self, class_names: Sequence[str], looked_for: Sequence[str] = ()) -> None:
        self._class_names = tuple(class_names)
        self._looked_for = looked_for or class_names
        self._worst: list[Floats] = []  # frames x classes
        self._waiting: list[matching.Candidates] = []
        self._judged: list[list[_Judged]] = [[] for _ in class_names]
        self._wanted = np.zeros((len(class_names), len(SIZES)), np.int64)

    def add(self, labels: Detections, found: Detections, areas: Floats | None = None) -> None:
        """A label that scores 0 is a crowd: finding it is neither right nor wrong."""
        self._waiting.append(matching.find_candidates(labels, found, areas))
        if len(self._waiting) == FRAMES_PER_BATCH:
            self._judge_waiting()

    def scores(self) -> Scores:
        self._judge_waiting()
        if not self._worst:
            raise UwDetectorError("there is nothing to score: no frame could be read")
        names = self._class_names
        labelled = np.flatnonzero(self._wanted[:, 0]).tolist()
        scored = labelled or [names.index(name) for name in self._looked_for]
        classes = {names[it]: _accuracy(self._judged[it], self._wanted[it]) for it in scored}
        parts = classes.values()
        return Scores(
            sum(part.labels for part in parts),
            np.concatenate([part.precisions for part in parts]),
            np.sort(np.concatenate([part.hit_scores for part in parts])),
            np.sort(np.concatenate([part.false_alarm_scores for part in parts])),
            np.concatenate(self._worst)[:, scored],
            classes,
            tuple(name for name in names if name not in classes),
        )

    def _judge_waiting(self) -> None:
        frames, self._waiting = self._waiting, []
        if not frames:
            return
        batch = matching.join(frames)
        frame_of = np.repeat(np.arange(len(frames)), [len(frame.scores) for frame in frames])
        rows, outcomes = matching.match(batch, frame_of)
        paired = np.zeros(len(frame_of), bool)
        paired[rows] = True
        stray = batch.in_size & ~paired[:, None]
        false = stray[:, 0].copy()
        false[rows] = outcomes[:, 0, AT_50] == FALSE_ALARM
        worst = np.full((len(frames), len(self._class_names)), -1, np.float32)
        np.maximum.at(worst, (frame_of[false], batch.class_ids[false]), batch.scores[false])
        self._worst.append(worst)
        np.add.at(self._wanted, batch.label_class_ids, batch.wanted)
        for class_id, judged in enumerate(self._judged):
            own = batch.class_ids == class_id
            judged.append(_Judged(batch.scores[own], stray[own], paired[own], outcomes[own[rows]]))


def score(
    truths: Iterable[Detections], found: Iterable[Detections], class_names: Sequence[str]
) -> Scores:
    scorer = Scorer(class_names)
    for labels, detections in zip(truths, found, strict=True):
        scorer.add(labels, detections)
    return scorer.scores()


def _accuracy(batches: Sequence[_Judged], wanted: Array) -> Accuracy:
    scores, stray, paired, outcomes = map(np.concatenate, zip(*batches, strict=True))
    order = np.argsort(-scores, kind="stable")
    paired_order = np.argsort(-scores[paired], kind="stable")
    paired_scores, outcomes = scores[paired][paired_order], outcomes[paired_order]
    places = np.flatnonzero(paired[order])
    precisions = np.full((1, len(SIZES), len(IOU_THRESHOLDS), len(RECALLS)), np.nan)
    for size in np.flatnonzero(wanted):
        strays_before = stray[order, size].cumsum()[places]
        for threshold, outcome in enumerate(outcomes[:, size].T):
            # Interpolated precision changes only at a hit.
            false_alarms = (strays_before + (outcome == FALSE_ALARM).cumsum())[outcome == HIT]
            hits = np.arange(1, len(false_alarms) + 1)
            precision = np.append(hits / (hits + false_alarms), 0)
            envelope = np.maximum.accumulate(precision[::-1])[::-1]
            precisions[0, size, threshold] = envelope[np.searchsorted(hits / wanted[size], RECALLS)]
    outcome = outcomes[:, 0, AT_50]
    false_alarm_scores = np.append(scores[stray[:, 0]], paired_scores[outcome == FALSE_ALARM])
    hit_scores = paired_scores[outcome == HIT][::-1]
    return Accuracy(int(wanted[0]), precisions, hit_scores, np.sort(false_alarm_scores))


def _count_from(ascending: Floats, thresholds: Floats | np.float32) -> Array:
    return np.asarray(len(ascending) - np.searchsorted(ascending, thresholds))
