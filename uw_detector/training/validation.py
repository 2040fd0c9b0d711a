"""Scores a network through the same Detector that will run it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from uw_detector.backends.pytorch import TorchBackend
from uw_detector.detector import Detector
from uw_detector.evaluation.metrics import Scorer, Scores
from uw_detector.imaging.files import read_image
from uw_detector.model.info import ModelInfo
from uw_detector.nets.network import Network
from uw_detector.options import NEVER, SCORING_THRESHOLD
from uw_detector.training.sets import TrainingSet, shares

# A barely trained model's best F1 can lie at a threshold that would be of no use.
THRESHOLD_RANGE = (0.05, 0.9)
MAX_ALARMED = 0.05  # the share of empty frames that may have a false alarm
# Few objects cannot tell a threshold, or the better of two models, from luck.
USUAL_THRESHOLD, ENOUGH_OBJECTS = 0.25, 100
F1_KEPT = 0.98  # of the best, however many alarms that leaves


class Validation(NamedTuple):
    ap50: float  # over the sets that have objects, each by its share of the training
    ap: float
    threshold: float
    alarmed: float  # the share of the empty frames with a false alarm at that threshold
    by_set: Sequence[Scores]


def validate(network: Network, info: ModelInfo, sets: Sequence[TrainingSet]) -> Validation:
    backend = TorchBackend(network, info, next(network.parameters()).device, "fp32")
    detector = Detector.from_backend(backend, info.architecture).tuned(
        tiles=NEVER, score_threshold=SCORING_THRESHOLD
    )
    together, by_set, alarms = Scorer(info.class_names), [], []
    for one in sets:
        apart = Scorer(info.class_names)
        for sample in one.val.samples:
            found = detector(read_image(sample.path))
            found = found[one.listed[found.class_ids]]
            for scorer in (apart, together):
                scorer.add(sample.labels, found)
            if not len(sample.labels):
                alarms.append(max(found.scores.tolist(), default=0.0))
        by_set.append(apart.scores())
    scored = [scores.labels > 0 for scores in by_set]
    figures = np.array([(scores.ap50, scores.ap) for scores in by_set])
    ap50, ap = np.average(figures[scored], axis=0, weights=shares(sets)[scored]).tolist()
    threshold = choose_threshold(together.scores(), alarms)
    alarmed = sum(score >= threshold for score in alarms) / len(alarms) if alarms else math.nan
    return Validation(ap50, ap, threshold, float(alarmed), by_set)


def describe(result: Validation, sets: Sequence[TrainingSet]) -> str:
    lines = [f"val AP50 {result.ap50:.3f}, AP {result.ap:.3f}, threshold {result.threshold}"]
    for one, scores in zip(sets, result.by_set, strict=True):
        recall, alarmed = scores.at(result.threshold).recall, scores.alarmed_at(result.threshold)
        found = f"AP50 {scores.ap50:.3f}, recall {recall:.3f}, " if scores.labels else ""
        lines.append(f"  {one.name}: {found}a false alarm in {alarmed:.0%} of the frames")
    return "\n".join(lines)


def choose_threshold(scores: Scores, alarms: Sequence[float]) -> float:
    """The best F1's, raised to quieten the empty frames while that costs little.

    `alarms` has each empty frame's highest score.
    """
    low, high = THRESHOLD_RANGE
    trust = min(scores.labels / ENOUGH_OBJECTS, 1) ** 2
    threshold = USUAL_THRESHOLD + trust * (scores.best_threshold - USUAL_THRESHOLD)
    threshold = round(min(max(threshold, low), high), 2)
    if trust < 1 and len(alarms) < ENOUGH_OBJECTS:
        return threshold
    floor = F1_KEPT * scores.at(threshold).f1
    while sum(score >= threshold for score in alarms) > MAX_ALARMED * len(alarms):
        if threshold >= high or scores.at(threshold + 0.01).f1 <= floor:
            break
        threshold = round(threshold + 0.01, 2)
    return threshold


def choose_defaults(network: Network, info: ModelInfo, sets: Sequence[TrainingSet]) -> ModelInfo:
    """`info` with the head that scores best on val, and that head's threshold."""
    results = {
        head: validate(network, replace(info, head=head), sets) for head in network.head_names
    }
    head = max(results, key=lambda name: results[name].ap)
    val = {name: {"ap": round(s.ap, 4), "ap50": round(s.ap50, 4)} for name, s in results.items()}
    training = {**info.training, "val": val}
    return replace(info, head=head, score_threshold=results[head].threshold, training=training)
