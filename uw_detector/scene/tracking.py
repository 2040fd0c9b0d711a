"""Tells which boxes show the same place, by the pictures' own overlap. No track ends with time."""

from __future__ import annotations

from collections import deque
from itertools import count
from statistics import median
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from uw_detector import options
from uw_detector.detections import Detections, box_areas, overlaps
from uw_detector.messages import NANOSECONDS
from uw_detector.scene.atlas import Atlas, KeyFrame, carried
from uw_detector.scene.motion import View, motion_between, shared, turned, view_of
from uw_detector.support.arrays import Array, Image, Integers

MARGIN = 0.01  # of the frame's long side; boxes grow by it, so that small ones overlap too
MIN_OVERLAP = 0.2
OTHER_CLASS = 0.6  # the weight of an overlap with a track that was last seen as another class
LONG_ABSENCE = 30  # frames in view without a detection
STALENESS = 0.3  # the weight that a track has lost by then
SENIORITY = 3  # a track with this many sightings has half the weight of an old one
FOLLOWING = 0.3  # how far a track moves toward each new box
SAME_ANIMAL = 0.5  # the overlap above which two boxes in one frame show one animal
AROUND = 0.5  # of a frame: tracks further outside it are left to the atlas
MAX_TRACKS = 5000
STILLS_GAP = 0.4 * NANOSECONDS  # a camera this slow may well show new ground in each frame
TEXTURED = 0.008  # the contrast from which two frames that overlapped would have been matched
TURNS = (10, -10, 20, -20)  # degrees, between stills
SEARCH_EVERY, SEARCH_FOR = 10, 300  # frames, after the way was lost
TRACK = np.dtype(
    [("id", "i8"), ("box", "f8", 4), ("class_id", "i8"), ("absent", "i8"), ("sightings", "i8")]
)
_numbers = count(1)  # shared, so that several cameras can feed one list of animals


class Tracked(NamedTuple):
    found: Detections  # one for each animal
    ids: Integers  # of each of those, never used again
    whole: Array  # of each of those: the frame's edge does not cut it
    missed: Integers  # the tracks that are in view, but were not detected
    twins: list[tuple[int, int]]  # a track that has ended, and the one that it proved to be
    motion: Array | None  # from the last frame that was followed to this one; None if unknown
    overlap: float | None  # the share of this frame that the last one showed; None if unknown


class Tracker:
    """Follows one camera. Animals are taken to keep still, so a track goes where the seabed goes.

    With `stills`, frames that cannot be matched show different ground, whatever their stamps.
    """

    def __init__(self, stills: bool = False) -> None:
        self._stills, self._atlas = stills, Atlas()
        self._tracks = np.zeros(0, TRACK)
        self._view: View | None = None
        self._stamp, self._since_loss = 0, SEARCH_FOR
        self._gaps: deque[int] = deque(maxlen=5)
        self._unfollowed = 0  # frames in a row

    def update(
        self, image: Image, found: Detections, stamp: int, size: tuple[int, int] | None = None
    ) -> Tracked:
        """Call for every frame, also an empty one. `stamp` is in nanoseconds.

        `size` is the width and height that the boxes refer to, if `image` has been reduced.
        """
        size = size or (image.shape[1], image.shape[0])
        found, view = one_box_each(found), view_of(image, size)
        if self._view:
            self._gaps.append(abs(stamp - self._stamp))
        motion, overlap, in_sight = self._follow_camera(view, found)
        self._view, self._stamp = view, stamp
        twins = [
            pair for frame, to_now in in_sight or () for pair in self._recall(frame, to_now, size)
        ]

        tracks = self._tracks
        visible = np.clip(tracks["box"], 0, size * 2)
        rows, columns = _pairs(tracks, visible, found.boxes, found.class_ids, size)
        in_view = box_areas(visible) > box_areas(tracks["box"]) / 2
        in_view[rows] = False
        tracks["sightings"][rows] += 1
        tracks["absent"] += in_view
        gains = np.maximum(
            1 if self._unfollowed else FOLLOWING, 1 / tracks["sightings"][rows, None]
        )
        tracks["box"][rows] += gains * (found.boxes[columns] - visible[rows])
        tracks["class_id"][rows], tracks["absent"][rows] = found.class_ids[columns], 0
        ids = np.zeros(len(found), np.int64)
        ids[columns] = tracks["id"][rows]
        ids[ids == 0] = self._start(found[ids == 0])
        if in_sight is not None:
            self._atlas.settle(view, self._tracks, in_sight)
        self._forget(size)
        whole = np.abs(found.boxes / (size * 2) - 0.5).max(axis=1) < 0.5 - MARGIN / 2
        return Tracked(found, ids, whole, tracks["id"][in_view], twins, motion, overlap)

    def _follow_camera(
        self, view: View, found: Detections
    ) -> tuple[Array | None, float | None, list[tuple[KeyFrame, Array]] | None]:
        """The motion, the overlap, and the key frames in sight if it is time to settle."""
        before, atlas = self._view, self._atlas
        if before is None:
            return None, 0.0 if self._stills else None, []
        self._since_loss += 1
        slow = bool(self._stills or median(self._gaps) > STILLS_GAP)
        guesses = [None, *(turned(before, view, degrees) for degrees in TURNS * slow)]
        motions = (motion_between(before, view, guess) for guess in guesses)
        if (motion := next((it for it in motions if it is not None), None)) is not None:
            # Where the tracks that were last seen before a break have gone, nobody knows.
            known = self._tracks["absent"] < (self._unfollowed or np.inf)
            self._tracks, self._unfollowed = carried(self._tracks[known], motion), 0
            in_sight = atlas.follow(motion, view)
            due = self._since_loss < SEARCH_FOR and self._since_loss % SEARCH_EVERY == 0
            if in_sight is None and due and (again := atlas.find_again(view)):
                in_sight = again
            return motion, shared(before.size, motion, view.size), in_sight

        again = atlas.find_again(view)
        atlas.lose(before, self._tracks)
        resumed = bool(self._unfollowed)
        self._since_loss, self._unfollowed = 0, 0 if again else self._unfollowed + 1
        if again:
            self._tracks = self._tracks[:0]
            ((frame, motion),) = again
            return motion if resumed else None, shared(frame.view.size, motion, view.size), again
        textured = self._stills or min(before.contrast, view.contrast) > TEXTURED
        if before.size != view.size or (slow and textured and not self._has_kept_still(found)):
            self._tracks, self._unfollowed = self._tracks[:0], 0
            return None, 0.0 if slow else None, []
        # Kept as they are: from one frame of a video to the next, little moves.
        sides = np.clip(self._tracks["box"], 0, view.size * 2)
        self._tracks = self._tracks[box_areas(sides) > 0]
        return None, None, None

    def _has_kept_still(self, found: Detections) -> bool:
        last = self._tracks["box"][self._tracks["absent"] == 0]
        again = (overlaps(found.boxes, last) > SAME_ANIMAL).any(axis=1)
        return bool(2 * again.sum() > len(found))

    def _recall(
        self, frame: KeyFrame, to_now: Array, size: tuple[int, int]
    ) -> list[tuple[int, int]]:
        """Brings back a key frame's tracks. Returns the twins: those that had started anew."""
        if self._atlas.is_anchor(frame):
            return []
        old, live = carried(frame.tracks, to_now), self._tracks
        old = old[np.isfinite(old["box"]).all(axis=1) & ~np.isin(old["id"], live["id"])]
        strangers = np.flatnonzero(~np.isin(live["id"], frame.tracks["id"]))
        new = live[strangers]
        rows, columns = _pairs(old, old["box"], np.nan_to_num(new["box"]), new["class_id"], size)
        twins = np.sort([new["id"][columns], old["id"][rows]], axis=0)[::-1]
        live["id"][strangers[columns]] = twins[1]
        live["sightings"][strangers[columns]] += old["sightings"][rows]
        self._tracks = np.concatenate([live, np.delete(old, rows)])
        return list(zip(*twins.tolist(), strict=True))

    def _forget(self, size: tuple[int, int]) -> None:
        tracks = self._tracks
        shares = tracks["box"] / (size * 2)
        around = ((shares[:, 2:] > -AROUND) & (shares[:, :2] < 1 + AROUND)).all(axis=1)
        doubtful = (tracks["sightings"] < options.MIN_SIGHTINGS) | bool(self._unfollowed)
        gone = doubtful & (tracks["absent"] > LONG_ABSENCE)
        self._tracks = tracks[around & ~gone][-MAX_TRACKS:]

    def _start(self, found: Detections) -> Integers:
        new = np.zeros(len(found), TRACK)
        new["id"] = [next(_numbers) for _ in new]
        new["box"], new["class_id"], new["sightings"] = found.boxes, found.class_ids, 1
        self._tracks = np.concatenate([self._tracks, new])
        return np.asarray(new["id"])


def _pairs(
    tracks: Array, visible: Array, boxes: Array, class_ids: Array, size: tuple[int, int]
) -> tuple[Integers, Integers]:
    """The rows of tracks, and of the boxes that show them."""
    rows = np.flatnonzero(box_areas(visible) > 0)
    # Among many small animals, as in a large still, a wide margin would join neighbours.
    sides = np.sqrt(box_areas(boxes))
    margin = min(MARGIN * max(size), np.median(sides) / 2 if len(sides) else 0) * np.array(
        [-1, -1, 1, 1]
    )
    fit = overlaps(visible[rows] + margin, boxes + margin)
    fit[tracks["class_id"][rows, None] != class_ids] *= OTHER_CLASS
    fit[fit < MIN_OVERLAP] = 0
    # A second box on one animal starts a twin track, which must not take over.
    sightings, absent = tracks["sightings"][rows, None], tracks["absent"][rows, None]
    fit *= (
        (1 - STALENESS * np.minimum(absent / LONG_ABSENCE, 1)) * sightings / (sightings + SENIORITY)
    )
    # Squared, so that one sure pair is not given up for two doubtful ones.
    chosen, columns = linear_sum_assignment(fit**2, maximize=True)
    paired = fit[chosen, columns] > 0
    return rows[chosen[paired]], columns[paired]


def one_box_each(found: Detections) -> Detections:
    """A model may box an animal twice, as two classes or at two sizes. The best box stays."""
    order = np.argsort(-found.scores, kind="stable")
    doubles = np.triu(overlaps(found.boxes, found.boxes)[np.ix_(order, order)] > SAME_ANIMAL, 1)
    kept = np.ones(len(found), bool)
    for row in np.flatnonzero(doubles.any(axis=1)):
        kept &= ~(doubles[row] & kept[row])
    return found[np.sort(order[kept])]
