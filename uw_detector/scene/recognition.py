"""Pairs the animals in view with those that are already on the map."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import product

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree
from scipy.special import gammainc

from uw_detector.scene.animal import Animal
from uw_detector.support.arrays import Array

CELL = 1.0  # metres
AGREEMENT = 0.06  # metres, between the shifts of two animals that drifted together
BY_CHANCE = 0.001  # the odds at which a pattern no longer passes for a coincidence
BUNCHING = 3  # chance pairs crowd into a part of their reach


class Grid:
    """Finds the animals near a point, in a time that does not grow with their number."""

    def __init__(self) -> None:
        self._cells: defaultdict[tuple[int, int], set[Animal]] = defaultdict(set)
        self._cell_of: dict[Animal, tuple[int, int]] = {}

    def put(self, animal: Animal) -> None:
        self.remove(animal)
        if animal.place:
            x, y, _ = animal.place.centre.tolist()
            self._cell_of[animal] = cell = math.floor(x / CELL), math.floor(y / CELL)
            self._cells[cell].add(animal)

    def remove(self, animal: Animal) -> None:
        if cell := self._cell_of.pop(animal, None):
            self._cells[cell].remove(animal)
            if not self._cells[cell]:
                del self._cells[cell]

    def near(self, points: Array, distance: float) -> list[Animal]:
        """At least those within that distance of any of the points, oldest first."""
        steps = range(-math.ceil(distance / CELL), math.ceil(distance / CELL) + 1)
        own = set(map(tuple, np.floor(points[:, :2] / CELL).astype(int).tolist()))
        cells = {(x + i, y + j) for x, y in own for i, j in product(steps, steps)}
        found = (it for cell in cells & self._cells.keys() for it in self._cells[cell])
        return sorted(found, key=lambda it: it.id)


def centres(animals: Iterable[Animal]) -> Array:
    return np.reshape([it.place.centre for it in animals if it.place], (-1, 3))


def alike(class_names: Sequence[str], animals: Sequence[Animal]) -> Array:
    """Detections x animals: whether it has ever been seen as that class."""
    known = {name: [name in it.scores for it in animals] for name in set(class_names)}
    return np.array([known[name] for name in class_names], bool).reshape(-1, len(animals))


def nearest_pairs(offsets: Array, limits: Array) -> list[tuple[int, int]]:
    """Rows and columns, each used once, of offsets (rows x columns x 2) within their limits."""
    shares = np.linalg.norm(offsets, axis=2) / np.maximum(limits, 1e-9)
    fit = np.maximum(1 - shares, 0) ** 2
    pairs = zip(*linear_sum_assignment(fit, maximize=True), strict=True)
    return [(int(row), int(column)) for row, column in pairs if fit[row, column] > 0]


def common_shift(
    offsets: Array, reaches: Array, expected: Array, earlier: Array, usual: float
) -> Array | None:
    """The drift that most pairs of a detection and an old animal agree on, if any is credible.

    `reaches` is the most that each pair can have drifted. `expected` marks the pairs whose old
    animal should be in view. `earlier` holds the shifts of the animals just recognised.
    A shift below `usual` needs no proof.
    """
    possible = np.linalg.norm(offsets, axis=2) < reaches
    if not possible.any():
        return None
    shifts, reach = offsets[possible], reaches[possible]
    tried = np.vstack([shifts, earlier])
    votes = KDTree(tried).query_ball_point(tried, AGREEMENT, return_length=True)
    # In a crowd, some pairs agree on any shift at all.
    chance = BUNCHING * np.sum((AGREEMENT / np.maximum(reach, AGREEMENT)) ** 2)
    sure = (votes > 3) & (gammainc(np.maximum(votes - 1, 1), chance) * len(shifts) < BY_CHANCE)
    # An old animal that should be in view is proof enough, unless several could be meant.
    plausible = expected & possible
    alone = (plausible.sum(axis=1, keepdims=True) == 1) & plausible
    credible = sure | (np.linalg.norm(tried, axis=1) < usual)
    credible[: len(shifts)] |= alone[possible] | (plausible[possible] & (votes[: len(shifts)] > 2))
    credible[len(shifts) :] = True
    if not credible.any():
        return None
    merit = np.where(sure | (votes > 2), votes, 0) - np.linalg.norm(tried, axis=1) / (
        2 * reach.max()
    )
    merit[len(shifts) :] += 1
    best = tried[np.argmax(np.where(credible, merit, -np.inf))]
    return np.asarray(tried[np.linalg.norm(tried - best, axis=1) <= AGREEMENT].mean(axis=0))
