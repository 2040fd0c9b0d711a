"""From a score for every anchor and class to a short list of objects."""

from __future__ import annotations

import logging

import cv2
import numpy as np

from uw_detector.detections import Detections, overlaps
from uw_detector.support.arrays import Array, Floats, Integers

# Faint boxes serve only average precision, so they fill a list up to these lengths and no further.
FAINT, FAINT_DETECTIONS, FAINT_CANDIDATES = 0.05, 300, 3000
MAX_CANDIDATES = 30_000  # the work of suppression is quadratic
BLOCK = 256  # winners that are compared with all voters at once
# A box votes with what it scores above this share of the winner's score, and from this score up.
VOTE_SHARE, MIN_VOTER = 0.5, 0.05


def best_classes(
    scores: Array, thresholds: Floats, faint: float = FAINT
) -> tuple[Integers, Integers]:
    """The anchors (columns) whose best class (row) reaches its threshold, and that class."""
    best = scores.max(axis=0)
    anchors = np.flatnonzero(best >= np.min(thresholds))
    class_ids = scores[:, anchors].argmax(axis=0)
    passed = np.flatnonzero(best[anchors] >= thresholds[class_ids])
    ranked = passed[np.argsort(-best[anchors[passed]], kind="stable")]
    ranked = ranked[: max(FAINT_CANDIDATES, np.count_nonzero(best[anchors[passed]] >= faint))]
    if len(ranked) > MAX_CANDIDATES:
        logging.getLogger(__name__).warning(
            "Only the best %d of a frame's %d candidate boxes count: use a smaller input size",
            *(MAX_CANDIDATES, len(ranked)),
        )
    return anchors[ranked[:MAX_CANDIDATES]], class_ids[ranked[:MAX_CANDIDATES]]


def without_spare_faint(found: Detections) -> Detections:
    """Of a list that has the best first."""
    return found[: max(FAINT_DETECTIONS, int(np.count_nonzero(found.scores >= FAINT)))]


def suppress(found: Detections, iou: float) -> Detections:
    """Drops each box that overlaps a better one of its class by more than `iou`."""
    if len(found) < 2:
        return found
    rectangles = found.boxes.astype(np.float64)
    rectangles[:, 2:] -= rectangles[:, :2]
    # Classes are moved apart, because OpenCV 4.5 (Ubuntu 22.04) has no per-class NMS.
    rectangles[:, 0] += found.class_ids * (float(np.ptp(found.boxes)) + 1)
    kept = cv2.dnn.NMSBoxes(rectangles.tolist(), found.scores.tolist(), 0.0, iou)
    return without_spare_faint(found[np.asarray(kept, np.int64).reshape(-1)])


def voter_thresholds(thresholds: Floats) -> Floats:
    """Low enough for every voter, so that an object's box is the same at any threshold."""
    lowest: Floats = np.minimum(thresholds, np.maximum(thresholds * VOTE_SHARE, MIN_VOTER))
    return lowest


def vote(winners: Detections, candidates: Detections, iou: float) -> Detections:
    """Moves each box to a mean of those that overlap it (Gidaris and Komodakis, 2015)."""
    voters = candidates[candidates.scores >= MIN_VOTER]
    voted, boxes = np.flatnonzero(winners.scores >= MIN_VOTER), winners.boxes.astype(np.float64)
    for first in range(0, len(voted), BLOCK):
        rows = voted[first : first + BLOCK]
        near = overlaps(boxes[rows], voters.boxes) > iou
        near &= winners.class_ids[rows, None] == voters.class_ids
        excess = voters.scores.astype(np.float64) - VOTE_SHARE * winners.scores[rows, None]
        weights = near * np.maximum(excess, 0)
        totals = weights.sum(axis=1, keepdims=True)
        # A box with no area overlaps nothing, not even itself, and stays as it is.
        boxes[rows] = np.divide(weights @ voters.boxes, totals, out=boxes[rows], where=totals > 0)
    return winners.with_boxes(boxes)
