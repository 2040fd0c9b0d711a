"""int8 can shift every score, so an int8 file has a threshold of its own."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from uw_detector.detector import Detector
from uw_detector.options import NEVER
from uw_detector.support.arrays import Array, Image

NEAR = 1.25  # times the threshold, or that much less
ENOUGH_BOXES = 20  # fewer move the threshold less


def matched_threshold(
    exact: Detector, rounded: Detector, frames: Sequence[Image], input_size: int
) -> float:
    """At which `rounded` reports about as many boxes as `exact` does at its own."""
    threshold = exact.score_threshold
    wanted, found = (
        _ranked(it.tuned(input_size=input_size, score_threshold=threshold / 4, tiles=NEVER), frames)
        for it in (exact, rounded)
    )
    return shifted(threshold, wanted, found)


def shifted(threshold: float, wanted: Array, found: Array) -> float:
    """By how far scores of the same rank have moved, near the threshold."""
    wanted, found = wanted[: len(found)], found[: len(wanted)]
    near = (threshold / NEAR < wanted) & (wanted < threshold * NEAR)
    shift = (found - wanted)[near].sum() / max(near.sum(), ENOUGH_BOXES)
    return round(threshold + float(shift), 2)


def _ranked(detector: Detector, frames: Sequence[Image]) -> Array:
    return -np.sort(-np.concatenate([detector(frame).scores for frame in frames]))
