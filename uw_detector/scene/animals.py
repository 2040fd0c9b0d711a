"""Every animal so far, each once. The node and `survey` keep the same list."""

from __future__ import annotations

import math
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from statistics import median
from typing import TYPE_CHECKING

import numpy as np

from uw_detector import options
from uw_detector.scene.animal import Animal, Place
from uw_detector.scene.recognition import Grid, alike, centres, common_shift, nearest_pairs
from uw_detector.scene.tracking import Tracked
from uw_detector.support.arrays import Array

if TYPE_CHECKING:
    from uw_detector.scene.position import Placements
    from uw_detector.scene.viewpoint import Viewpoint

TRACKS_KEPT, DOUBTFUL_KEPT = 50_000, 5000
MAX_DRIFT = 2.0  # metres
STRIDE = 0.25  # metres: smaller moves are the navigation's noise, and add nothing to the way
SAME_VISIT = 1.0  # metres travelled since an animal was last placed
OVERDUE = 3  # frames
SHIFTS_KEPT, SHIFTS_LAST = 8, 5.0  # animals, and metres travelled


@dataclass
class _Camera:
    overlaps: deque[float] = field(default_factory=lambda: deque(maxlen=5))
    last: list[Animal] = field(default_factory=list)
    view: Viewpoint | None = None


class Animals:
    """A track is one animal. So are two tracks at one place, allowing for the navigation's drift.

    `changed` gathers the ids of the confirmed animals that are new, altered or gone.
    """

    def __init__(
        self,
        min_sightings: int = options.MIN_SIGHTINGS,
        revisit_distance: float = options.REVISIT_DISTANCE,
        drift: float = options.NAVIGATION_DRIFT,
    ) -> None:
        self.min_sightings, self.revisit_distance, self.drift = (
            min_sightings,
            revisit_distance,
            drift,
        )
        self.confirmed: dict[int, Animal] = {}
        self.changed: set[int] = set()
        self.recognised = 0  # how many were found again by their place
        self._numbers = count(1)
        self._tracks: OrderedDict[int, Animal] = OrderedDict()
        self._doubtful: OrderedDict[int, Animal] = OrderedDict()
        self._cameras: defaultdict[str, _Camera] = defaultdict(_Camera)
        self._grid, self._travelled = Grid(), 0.0
        self._milestones: dict[str, tuple[Array, float]] = {}
        self._shifts: deque[tuple[Array, float]] = deque(maxlen=SHIFTS_KEPT)

    def of_tracks(self, tracks: list[int]) -> list[Animal]:
        """Two tracks that are in view together are two animals, whatever was thought before."""
        animals: dict[Animal, None] = {}
        for track in tracks:
            if self._of_track(track) in animals:
                del self._tracks[track]
            animals[self._of_track(track)] = None
        return list(animals)

    def add(
        self,
        tracked: Tracked,
        class_names: Sequence[str],
        view: Viewpoint | None = None,
        placed: Placements | None = None,
        camera: str = "",
    ) -> list[Animal]:
        """Takes in a frame, with `placed` in the fixed frame. Returns each detection's animal."""
        state, tracks = self._cameras[camera], tracked.ids.tolist()
        for track, same in tracked.twins:
            if same in self._tracks:
                self._merge(self._of_track(same), self._of_track(track))
        seen = self.of_tracks(tracks)
        missed = {self._of_track(it) for it in tracked.missed.tolist() if it in self._tracks}
        names = [class_names[it] for it in tracked.found.class_ids.tolist()]
        if view and placed:
            self._advance(camera, view.position)
            if tracked.motion is None:  # then tracks are only guesses, and places know better
                missed = self._expected_in(view)
                self._drop_false_tracks(tracks, seen, placed)
            self._recognise(seen, names, view, placed, set() if tracked.motion is None else missed)
            self._measure(seen, placed, tracked.whole)
        for animal, name, score in zip(seen, names, tracked.found.scores.tolist(), strict=True):
            animal.sight(name, score, camera)
        missed = {it for it in missed - set(seen) if it.sightings and not it.proved_to_be}
        for animal in missed:
            animal.miss()

        overlap = tracked.overlap
        if tracked.motion is None and view and state.view:
            overlap = view.overlap(state.view)
        state.overlaps += [] if overlap is None else [overlap]
        fresh = 1 - median(state.overlaps or [1])
        for animal in sorted(
            {*seen, *missed, *(it.itself() for it in state.last)}, key=lambda it: it.id
        ):
            chances = 1 / fresh if fresh else math.inf
            # One that was confirmed from few stills stays so, when a later visit lingers.
            animal.chances = min(chances, animal.chances) if animal.known_before else chances
            self._judge(animal)
        state.last, state.view = seen, view
        return seen

    def forget_places(self) -> None:
        """For another fixed frame."""
        for animal in (*self.confirmed.values(), *self._doubtful.values(), *self._tracks.values()):
            animal.place = None
        self._grid, self._milestones = Grid(), {}
        self.changed |= self.confirmed.keys()

    def counts(self) -> Counter[str]:
        return Counter(it.class_name for it in self.confirmed.values())

    def _of_track(self, track: int) -> Animal:
        if (animal := self._tracks.pop(track, None)) is None:
            animal = Animal(next(self._numbers))
        self._tracks[track] = animal = animal.itself()
        if len(self._tracks) > TRACKS_KEPT:
            self._tracks.popitem(last=False)
        return animal

    def _advance(self, camera: str, position: Array) -> None:
        start, travelled = self._milestones.setdefault(camera, (position, self._travelled))
        if (step := math.dist(start, position)) > STRIDE:
            self._milestones[camera] = position, travelled + step
            self._travelled = max(self._travelled, travelled + step)

    def _way_since(self, animal: Animal) -> float:
        return self._travelled - animal.place.travelled if animal.place else 0

    def _drift_over(self, metres: float) -> float:
        return min(self.drift * metres, MAX_DRIFT)

    def _expected_in(self, view: Viewpoint) -> set[Animal]:
        ground = view.ground(np.mgrid[0.1:0.9:3j, 0.1:0.9:3j].reshape(2, -1).T * view.lens.size)
        near = self._grid.near(ground[np.isfinite(ground[:, 0])], 1)
        near = [it for it in near if self._way_since(it) <= SAME_VISIT]
        return {it for it, seen in zip(near, view.sees(centres(near)), strict=True) if seen}

    def _drop_false_tracks(self, tracks: list[int], seen: list[Animal], placed: Placements) -> None:
        limits = _tolerances(placed)
        for row in np.flatnonzero(placed.known).tolist():
            if (place := seen[row].place) and self.revisit_distance:
                off = math.dist(place.centre[:2], placed.centres[row, :2])
                if off > limits[row]:
                    del self._tracks[tracks[row]]
                    seen[row] = self._of_track(tracks[row])

    def _recognise(
        self,
        seen: list[Animal],
        names: list[str],
        view: Viewpoint,
        placed: Placements,
        elsewhere: set[Animal],
    ) -> None:
        """Replaces in `seen` each new animal that proves to be an old one."""
        known = np.flatnonzero(placed.known).tolist()
        if not self.revisit_distance or all(seen[row].known_before for row in known):
            return
        reach, taken = (
            self._drift_over(self._travelled) + self.revisit_distance,
            {*seen, *elsewhere},
        )
        near = [it for it in self._grid.near(placed.centres[known], reach) if it not in taken]
        # Within a visit, an animal with a place has been told from its neighbours already.
        followed = [row for row in known if seen[row].place]
        moves = placed.centres[followed] - centres(seen[row] for row in followed)
        recent = [it for it in near if self._way_since(it) <= SAME_VISIT]
        unplaced = [row for row in known if not seen[row].place]
        self._pair(seen, unplaced, recent, moves[:, :2], names, view, placed)
        shifts = [it for it, then in self._shifts if self._travelled - then < SHIFTS_LAST]
        earlier = [it for it in near if self._way_since(it) > SAME_VISIT]
        new = [row for row in known if not seen[row].known_before]
        self._pair(seen, new, earlier, np.reshape(shifts, (-1, 2)), names, view, placed)

    def _pair(
        self,
        seen: list[Animal],
        rows: list[int],
        old: list[Animal],
        shifts: Array,
        names: list[str],
        view: Viewpoint,
        placed: Placements,
    ) -> None:
        """Merges the animals in those rows with old ones, which have all shifted alike."""
        if not (rows and old):
            return
        places, limits = centres(old), _tolerances(placed)[rows, None]
        offsets = placed.centres[rows, None, :2] - places[:, :2]
        allowed = alike([names[row] for row in rows], old)
        allowed &= np.array([seen[row].id for row in rows])[:, None] > [it.id for it in old]
        drifts = np.array([self._drift_over(self._way_since(it)) for it in old])
        reaches = allowed * (np.maximum(limits, self.revisit_distance) + drifts)
        for animal, in_view in zip(old, view.sees(places).tolist(), strict=True):
            animal.overdue = in_view * (animal.overdue + 1)
        # One that is merely missed for a frame must not be taken to have drifted.
        overdue = np.array([it.overdue >= min(OVERDUE, it.chances / 2) for it in old])
        shift = common_shift(offsets, reaches, overdue, shifts, self.revisit_distance)
        if shift is not None:
            for row, column in nearest_pairs(offsets - shift, allowed * limits):
                self._revisit(old[column], placed.centres[rows[row]])
                self._merge(old[column], seen[rows[row]])
                seen[rows[row]] = old[column]

    def _revisit(self, animal: Animal, centre: Array) -> None:
        if (place := animal.place) and (way := self._way_since(animal)) > SAME_VISIT:
            self._shifts.append(((centre - place.centre)[:2], self._travelled))
            place.loosen(self._drift_over(way))
            self.recognised += not animal.known_before
            place.travelled, animal.known_before = self._travelled, True

    def _measure(self, seen: list[Animal], placed: Placements, whole: Array) -> None:
        rows, limits = np.flatnonzero(placed.known), _tolerances(placed)
        weights = np.linalg.inv(placed.covariances[rows] + 1e-8 * np.eye(3))
        for row, weight in zip(rows.tolist(), weights, strict=True):
            animal, centre = seen[row], placed.centres[row]
            self._revisit(animal, centre)
            # The pictures say that it is the same one, so it is the map that has jumped.
            if animal.place and (off := math.dist(animal.place.centre, centre)) > 2 * limits[row]:
                animal.place.loosen(off)
            animal.place = place = animal.place or Place()
            place.measure(centre, weight, placed.sizes[row].tolist(), whole[row])
            place.axes, place.travelled = placed.axes[row].copy(), self._travelled
            self._grid.put(animal)

    def _merge(self, kept: Animal, other: Animal) -> None:
        if kept is not other:
            kept.absorb(other)
            self._grid.remove(other)
            self._grid.put(kept)
            self._doubtful.pop(other.id, None)
            if self.confirmed.pop(other.id, None):
                self.changed.add(other.id)
            if kept.sightings:
                self._judge(kept)

    def _judge(self, animal: Animal) -> None:
        was, now = self.confirmed.pop(animal.id, None), animal.is_confirmed(self.min_sightings)
        self._doubtful.pop(animal.id, None)
        (self.confirmed if now else self._doubtful)[animal.id] = animal
        if was or now:
            self.changed.add(animal.id)
        if len(self._doubtful) > DOUBTFUL_KEPT:
            self._grid.remove(self._doubtful.popitem(last=False)[1])


def _tolerances(placed: Placements) -> Array:
    """How far apart two measurements of each may be, if the navigation has not drifted."""
    errors = np.sqrt(placed.covariances[:, 0, 0] + placed.covariances[:, 1, 1])
    return np.asarray(placed.sizes.max(axis=1) / 2 + 2 * errors)
