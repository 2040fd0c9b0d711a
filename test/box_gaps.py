"""How far apart two sets of detections of one frame are."""

import numpy as np

from uw_detector.detections import Detections
from uw_detector.support.arrays import Array


def box_gaps(first: Detections, second: Detections, confident: float) -> Array:
    """From each confident box to the other's nearest of its class, in pixels and in score."""
    gaps = []
    for these, those in ((first, second), (second, first)):
        sure = these[these.scores >= confident]
        for box, score, class_id in zip(sure.boxes, sure.scores, sure.class_ids, strict=True):
            same = those[those.class_ids == class_id]
            pixels = np.abs(same.boxes - box).max(axis=1)
            if len(same):
                gaps.append((pixels.min(), abs(same.scores[pixels.argmin()] - score)))
            else:
                gaps.append((np.inf, score))
    return np.reshape(gaps, (-1, 2))
