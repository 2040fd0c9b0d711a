"""From a score for every anchor and class to a short list of objects."""

from __future__ import annotations

import cv2
import numpy as np

from uw_detector.arrays import Array, Floats, Integers
from uw_detector.detections import Detections

MAX_DETECTIONS = 300
# Bounds the work of suppression, which is quadratic, when the threshold is near zero.
MAX_CANDIDATES = 3000


def best_classes(scores: Array, thresholds: Floats) -> tuple[Integers, Integers]:
    """The anchors (columns) whose best class (row) reaches its threshold, and that class."""
    best = scores.max(axis=0)
    anchors = np.flatnonzero(best >= thresholds.min())
    class_ids = scores[:, anchors].argmax(axis=0)
    passed = np.flatnonzero(best[anchors] >= thresholds[class_ids])
    ranked = passed[np.argsort(-best[anchors[passed]], kind="stable")[:MAX_CANDIDATES]]
    return anchors[ranked], class_ids[ranked]


def suppress(found: Detections, iou: float) -> Detections:
    """Drops each box that overlaps a better one of its class by more than `iou`."""
    if len(found) < 2:
        return found
    rectangles = found.boxes.astype(np.float64)
    rectangles[:, 2:] -= rectangles[:, :2]
    # Classes are moved apart, because OpenCV 4.5 (Ubuntu 22.04) has no per-class NMS.
    rectangles[:, 0] += found.class_ids * (float(np.ptp(found.boxes)) + 1)
    kept = cv2.dnn.NMSBoxes(rectangles.tolist(), found.scores.tolist(), 0.0, iou)
    return found[np.asarray(kept, np.int64).reshape(-1)[:MAX_DETECTIONS]]
