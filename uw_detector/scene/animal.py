"""One animal: what speaks for it, and its place and size over all its sightings."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass, field
from statistics import median

import numpy as np

from uw_detector.support.arrays import Array

MIN_SHARE = 0.3  # of the frames that showed its place; a false alarm comes and goes
MISSES_IN_A_ROW = 30  # more say no more: silt may hide it, or it may be too far to find
INDEPENDENT_SIGHTINGS = 4  # errors of range and tilt last, so more than this add nothing
CUT_OFF = 0.01  # the weight of a box that the frame's edge has cut
SIZES_KEPT = 32


@dataclass(eq=False)
class Place:
    """A mean of measurements, each weighted by the inverse of its covariance."""

    weight: Array = field(default_factory=lambda: np.zeros((3, 3)))
    weighted: Array = field(default_factory=lambda: np.zeros(3))
    count: float = 0.0
    centre: Array = field(default_factory=lambda: np.zeros(3))
    axes: Array = field(default_factory=lambda: np.eye(3))
    sizes: list[list[float]] = field(default_factory=list)  # from whole boxes
    last_size: list[float] = field(default_factory=list)
    travelled: float = 0.0  # by the vehicle, when it was last measured

    @property
    def covariance(self) -> Array:
        shares = max(self.count / INDEPENDENT_SIGHTINGS, min(self.count, 1))
        return np.asarray(np.linalg.inv(self.weight) * shares)

    @property
    def size(self) -> Array:
        """Width and length."""
        return np.array([median(it) for it in zip(*self.sizes or [self.last_size], strict=True)])

    def add(self, weight: Array, weighted: Array, count: float) -> None:
        self.weight, self.weighted = self.weight + weight, self.weighted + weighted
        self.count += count
        self.centre = np.linalg.solve(self.weight, self.weighted)

    def measure(self, centre: Array, weight: Array, size: list[float], whole: bool) -> None:
        share = 1 if whole else CUT_OFF
        self.add(share * weight, share * weight @ centre, share)
        self.last_size = size
        if whole:
            if len(self.sizes) >= SIZES_KEPT:
                del self.sizes[::2]
            self.sizes.append(size)

    def loosen(self, drift: float) -> None:
        """The navigation may have moved by this much, so new measurements outweigh the old."""
        self.weight = np.linalg.inv(self.covariance + drift**2 * np.eye(3))
        self.weighted, self.count = self.weight @ self.centre, 1


@dataclass(eq=False)
class Animal:
    id: int
    sightings: int = 0
    misses: int = 0
    absent: int = 0  # misses in a row
    overdue: int = 0  # frames of a later visit that should have shown it
    chances: float = math.inf  # how many frames show a place, as the camera moved there
    scores: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    cameras: set[str] = field(default_factory=set)
    place: Place | None = None
    known_before: bool = False  # it has been found again on a later visit
    proved_to_be: Animal | None = None

    @property
    def class_name(self) -> str:
        return max(self.scores, key=self.scores.__getitem__)

    @property
    def confidence(self) -> float:
        """The mean score, to which a sighting as another class adds nothing."""
        return self.scores[self.class_name] / self.sightings

    def is_confirmed(self, min_sightings: int) -> bool:
        needed = min(min_sightings, MIN_SHARE * self.chances)
        return self.sightings >= max(needed, MIN_SHARE * (self.sightings + self.misses))

    def itself(self) -> Animal:
        animal = self
        while animal.proved_to_be:
            animal = animal.proved_to_be
        return animal

    def sight(self, class_name: str, score: float, camera: str) -> None:
        self.sightings, self.absent, self.overdue = self.sightings + 1, 0, 0
        self.scores[class_name] += score
        self.cameras.add(camera)

    def miss(self) -> None:
        self.absent += 1
        self.misses += self.absent <= MISSES_IN_A_ROW

    def absorb(self, other: Animal) -> None:
        other.proved_to_be = self
        self.sightings, self.misses = self.sightings + other.sightings, self.misses + other.misses
        self.cameras |= other.cameras
        for name, score in other.scores.items():
            self.scores[name] += score
        if self.place and (place := other.place):
            self.place.add(place.weight, place.weighted, place.count)
            self.place.sizes += place.sizes
        self.place = self.place or other.place
