"""Decides whether a model is good enough to go on a vehicle."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from uw_detector.class_names import class_matches
from uw_detector.datasets.dataset import losses
from uw_detector.errors import UwDetectorError
from uw_detector.evaluation.footage import Footage
from uw_detector.evaluation.summary import FORMAT_VERSION
from uw_detector.evaluation.tally import Result


class ClassFigures(NamedTuple):
    labels: int
    ap50: float
    recall: float
    precision: float


class Baseline(NamedTuple):
    frames: int
    false_alarms: int
    classes: dict[str, ClassFigures]


def read_baseline(path: Path) -> Baseline:
    """The first model of what `evaluate --json` wrote."""
    try:
        stored = json.loads(path.read_bytes())
        if stored["format_version"] > FORMAT_VERSION:
            raise UwDetectorError(f"{path} is from a newer release: upgrade uw_detector")
        classes = {
            name: ClassFigures(*(it[key] or 0 for key in ClassFigures._fields))
            for name, it in stored["classes"].items()
        }
        return Baseline(int(stored["frames"]), int(stored["false_alarms"]), classes)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise UwDetectorError(f"{path} is not a file that `evaluate --json` wrote") from error


class Gate(NamedTuple):
    min_ap50: float | None = None
    min_recall: float | None = None
    max_false_alarms: float | None = None  # for a frame
    baseline: Baseline | None = None
    tolerance: float = 0.0

    @property
    def is_set(self) -> bool:
        return any(it is not None for it in self[:-1])

    def faults(self, footage: Footage, results: Sequence[Result]) -> list[str]:
        """Lost data is one, since losing hard frames would raise the scores."""
        lost = [
            f"it needs every label and frame, but {it}"
            for it in (*footage.lost, *losses(footage.left_out))
        ]
        faults = lost[:1]
        for result in results:
            pace = " in real time" if result.real_time else ""
            timely = replace(result, scores=(result.real_time or result).scores)
            found = [*self._beyond_limits(timely), *self._below_baseline(result)]
            faults += [f"{result.model}{pace}: {fault}" for fault in found]
        return faults

    def _beyond_limits(self, result: Result) -> Iterator[str]:
        scores, point, alarms = result.scores, result.point, result.false_alarms_per_frame
        if not scores.labels and not (self.min_ap50 is None and self.min_recall is None):
            yield "AP50 and recall need labelled objects, and the data has none"
        if scores.labels and not point.hits:
            yield f"it finds nothing at its score threshold of {result.threshold:g}"
        if scores.labels and scores.ap50 < (self.min_ap50 or 0):
            yield f"AP50 {scores.ap50:.4f} is below --min-ap50 {self.min_ap50:g}"
        if scores.labels and point.recall < (self.min_recall or 0):
            yield f"recall {point.recall:.4f} is below --min-recall {self.min_recall:g}"
        if self.max_false_alarms is not None and alarms > self.max_false_alarms:
            yield f"{alarms:.3f} false alarms a frame are more than {self.max_false_alarms:g}"

    def _below_baseline(self, result: Result) -> Iterator[str]:
        if (baseline := self.baseline) is None:
            return
        scores, names = result.scores, list(result.scores.classes)
        if scores.frames != baseline.frames:
            yield f"{scores.frames} frames were scored, and {baseline.frames} for the baseline"
            return
        places = class_matches(list(baseline.classes), names)
        for (name, before), place in zip(baseline.classes.items(), places, strict=True):
            part = scores.classes[names[place]]
            if (labels := part.labels if place >= 0 else 0) != before.labels:
                yield f"{name} has {labels} labels, and {before.labels} in the baseline"
            elif labels:
                point = part.at(result.threshold_of(names[place]))
                now = ClassFigures(labels, part.ap50, point.recall, point.precision)
                for figure, old, new in zip(ClassFigures._fields, before, now, strict=True):
                    if new < old - self.tolerance:
                        yield f"{name}'s {figure} has fallen from {old:.3f} to {new:.3f}"
        rise = (result.point.false_alarms - baseline.false_alarms) / scores.frames
        if not scores.labels and rise > self.tolerance:
            yield f"false alarms have risen by {rise:.3f} a frame"
