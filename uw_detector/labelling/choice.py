"""Chooses the frames that will teach a model most: sharp, unlike each other, and doubtful."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from uw_detector.detections import Detections
from uw_detector.imaging.files import shrunk
from uw_detector.support.arrays import Array, Image

JUDGED_SIDE = 480
BLANK = 2.0  # grey levels of contrast, below which a frame shows nothing
DUPLICATE = 0.03  # the distance between two looks that are all but the same
MOST_DOUBTFUL = 3  # boxes


class Look(NamedTuple):
    sharpness: float  # fine detail over coarse; 0 for a blank frame
    gist: Array  # near another's where the two frames look alike


def look_at(image: Image) -> Look:
    step = max(max(image.shape[:2]) // (2 * JUDGED_SIDE), 1)
    small = shrunk(np.ascontiguousarray(image[::step, ::step]), JUDGED_SIDE)
    grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY).astype(np.float32)
    # The finest grain is left out, since noise would pass for sharpness.
    fine, middle, coarse = (cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (0.8, 1.6, 6))
    sharpness = np.std(fine - middle) / (np.std(middle - coarse) + 1) * (np.std(coarse) > BLANK)
    tiny = cv2.resize(small, (24, 16), interpolation=cv2.INTER_AREA).astype(np.float32)
    colour = tiny.mean(axis=(0, 1))
    layout = (tiny - colour).ravel()
    return Look(float(sharpness), np.append(layout / (np.linalg.norm(layout) + 100), colour / 255))


def doubt(found: Detections, threshold: float) -> float:
    """From 0 to 1: how near the threshold a frame's most doubtful boxes score."""
    nearness = np.minimum(found.scores / threshold, (1 - found.scores) / (1 - threshold))
    return float(np.sort(nearness)[-MOST_DOUBTFUL:].sum() / MOST_DOUBTFUL)


def choose(
    looks: Sequence[Look], doubts: Sequence[float], count: int, earlier: Sequence[Look] = ()
) -> list[int]:
    """The rows of up to `count`. Each is the best that is far from all that came before it."""
    gists, sharpness = np.array([it.gist for it in looks]), np.array([it.sharpness for it in looks])
    sharp = np.percentile([it.sharpness for it in (*looks, *earlier)], 90)
    worth = np.minimum(sharpness / (sharp + 1e-9), 1) ** 2
    worth *= 1 + np.array(doubts)
    distances, chosen = np.ones(len(looks)), list[int]()
    for look in earlier:
        distances = np.minimum(distances, np.linalg.norm(gists - look.gist, axis=1))
    while len(chosen) < count and np.max(merits := worth * distances * (distances > DUPLICATE)):
        chosen.append(row := int(merits.argmax()))
        distances = np.minimum(distances, np.linalg.norm(gists - gists[row], axis=1))
    return sorted(chosen)
