"""Gives each animal an id that lasts while the camera moves over it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from uw_detector import options
from uw_detector.detections import Detections, box_areas, overlaps
from uw_detector.messages import NANOSECONDS
from uw_detector.scene.motion import View, motion_between, moved, view_of
from uw_detector.support.arrays import Array, Image, Integers

MARGIN = 0.01  # of the frame's long side; boxes grow by it, so that small ones overlap too
MIN_OVERLAP = 0.2
OTHER_CLASS = 0.6  # the weight of an overlap with a track that was last seen as another class
STALENESS = 0.3  # the weight that a track has lost by the time that it is forgotten
SENIORITY = 3  # a track with this many sightings has half the weight of an old one
FOLLOWING = 0.3  # how far a track moves toward each new box
SAME_ANIMAL = 0.5  # the overlap above which two boxes in one frame show one animal
MAX_TRACKS = 2000
TRACK = np.dtype(
    [("id", "i8"), ("box", "f8", 4), ("class_id", "i8"), ("seen", "i8"), ("sightings", "i8")]
)


class Tracked(NamedTuple):
    found: Detections  # one for each animal
    ids: Integers  # of each of those, from 1 and never used again
    missed: Integers  # the tracks that are in view, but were not detected
    ended: Integers  # the tracks that have just been forgotten
    motion: Array | None  # from the previous frame's pixels to this one's; None if unknown


class Tracker:
    """Follows one camera. A track is forgotten `memory` seconds after its last detection.

    The animals are taken to keep still, so a track goes where the seabed around it goes.
    """

    def __init__(self, memory: float = options.TRACK_MEMORY) -> None:
        self.memory = memory
        self._tracks = np.zeros(0, TRACK)
        self._next_id = 1
        self._stamp = 0
        self._size = (0, 0)
        self._views: list[View] = []

    def update(
        self, image: Image, found: Detections, stamp: int, size: tuple[int, int] | None = None
    ) -> Tracked:
        """Call for every frame, also an empty one. `stamp` is in nanoseconds.

        `size` is the width and height that the boxes refer to, if `image` has been reduced.
        """
        size = size or (image.shape[1], image.shape[0])
        found, known = one_box_each(found), self._tracks["id"].copy()
        if stamp < self._stamp or size != self._size:
            self._tracks, self._views = self._tracks[:0], []
        self._stamp, self._size = stamp, size
        motion = self._follow_camera(view_of(image, size))
        remembered = (self._ages() <= 1) & np.isfinite(self._tracks["box"]).all(axis=1)
        self._tracks = tracks = self._tracks[remembered][-MAX_TRACKS:]

        visible = np.clip(tracks["box"], 0, size * 2)
        rows, columns = self._match(visible, found)
        in_view = box_areas(visible) > box_areas(tracks["box"]) / 2
        in_view[rows] = False
        tracks["sightings"][rows] += 1
        gains = np.maximum(FOLLOWING, 1 / tracks["sightings"][rows, None])
        tracks["box"][rows] += gains * (found.boxes[columns] - visible[rows])
        tracks["class_id"][rows], tracks["seen"][rows] = found.class_ids[columns], stamp
        ids = np.zeros(len(found), np.int64)
        ids[columns] = tracks["id"][rows]
        ids[ids == 0] = self._start(found[ids == 0])
        ended = np.setdiff1d(known, tracks["id"], assume_unique=True)
        return Tracked(found, ids, tracks["id"][in_view], ended, motion)

    def _ages(self) -> Array:
        return np.asarray((self._stamp - self._tracks["seen"]) / (self.memory * NANOSECONDS))

    def _follow_camera(self, view: View) -> Array | None:
        """After frames of silt or blur, this looks back to the last one that was placed."""
        motions = (motion_between(earlier, view) for earlier in self._views)
        motion = next((it for it in motions if it is not None), None)
        self._views = [*self._views[:1], view] if motion is None else [view]
        if motion is not None:
            self._tracks["box"] = _moved_boxes(self._tracks["box"], motion)
        return motion

    def _match(self, visible: Array, found: Detections) -> tuple[Integers, Integers]:
        """Pairs of a track's row and a detection's."""
        rows = np.flatnonzero(box_areas(visible) > 0)
        margin = MARGIN * max(self._size) * np.array([-1, -1, 1, 1])
        fit = overlaps(visible[rows] + margin, found.boxes + margin)
        fit[self._tracks["class_id"][rows, None] != found.class_ids] *= OTHER_CLASS
        fit[fit < MIN_OVERLAP] = 0
        # A second box on one animal starts a twin track, which must not take over.
        sightings = self._tracks["sightings"][rows, None]
        fit *= (1 - STALENESS * self._ages()[rows, None]) * sightings / (sightings + SENIORITY)
        # Squared, so that one sure pair is not given up for two doubtful ones.
        chosen, columns = linear_sum_assignment(fit**2, maximize=True)
        paired = fit[chosen, columns] > 0
        return rows[chosen[paired]], columns[paired]

    def _start(self, found: Detections) -> Integers:
        new = np.zeros(len(found), TRACK)
        new["id"] = ids = np.arange(self._next_id, self._next_id + len(found), dtype=np.int64)
        new["box"], new["class_id"], new["seen"] = found.boxes, found.class_ids, self._stamp
        new["sightings"] = 1
        self._next_id += len(found)
        self._tracks = np.concatenate([self._tracks, new])
        return ids


def one_box_each(found: Detections) -> Detections:
    """A model may box an animal twice, as two classes or at two sizes. The best box stays."""
    order = np.argsort(-found.scores, kind="stable")
    doubles = np.triu(overlaps(found.boxes, found.boxes)[np.ix_(order, order)] > SAME_ANIMAL, 1)
    kept = np.ones(len(found), bool)
    for row in np.flatnonzero(doubles.any(axis=1)):
        kept &= ~(doubles[row] & kept[row])
    return found[np.sort(order[kept])]


def _moved_boxes(boxes: Array, motion: Array) -> Array:
    """By the middles of their sides: a box around the corners would grow with every turn."""
    centres, halves = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]) / 2
    steps = np.array([(-1, 0), (0, -1), (1, 0), (0, 1)])
    middles = moved(centres[:, None] + steps * halves[:, None], motion)
    centres = middles.mean(axis=1)
    halves = np.linalg.norm(middles[:, 2:] - middles[:, :2], axis=2) / 2
    return np.hstack([centres - halves, centres + halves])
