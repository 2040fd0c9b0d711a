"""A camera that looks straight down on known animals. Its pictures show nothing to follow."""

from collections import defaultdict
from itertools import count

import numpy as np
from scipy.spatial import KDTree

from uw_detector import Detections
from uw_detector.scene.animals import Animals
from uw_detector.scene.lens import Lens
from uw_detector.scene.position import place_by_range
from uw_detector.scene.tracking import Tracked
from uw_detector.scene.viewpoint import Viewpoint

LENS = Lens.from_field_of_view(65, (640, 480))  # 1.27 m by 0.96 m, from 1 m
DOWNWARD = np.array([[0, -1, 0, 0], [-1, 0, 0, 0], [0, 0, -1, 1], [0, 0, 0, 1]], float)


def scattered(length, width, density, seed=0):
    """Places, none within 15 cm of another."""
    count, low = round(density * length * width), (0, -width / 2)
    places = np.random.default_rng(seed).uniform(low, (length, width / 2), (count, 2))
    return np.delete(places, KDTree(places).query_pairs(0.15, output_type="ndarray")[:, 1], axis=0)


class Flight:
    def __init__(self, places, **options):
        self.places, self.animals = places, Animals(**options)
        self.ids, self._tracks = defaultdict(list), count(1)
        self._random = np.random.default_rng(0)

    def frame(self, x, y, error=(0, 0), recall=1.0):
        """The arguments of `Animals.add`, and the rows of the animals that were found."""
        pixels = (320, 240) - (self.places - (x, y))[:, ::-1] * LENS.matrix[0, 0]
        rows = np.flatnonzero((np.abs(pixels - (320, 240)) < (300, 220)).all(axis=1))
        rows = rows[self._random.random(len(rows)) < recall]
        centres = pixels[rows] + self._random.normal(0, 2, (len(rows), 2))
        found = Detections(
            np.hstack([centres - 20, centres + 20]), [0.8] * len(rows), [0] * len(rows)
        )
        ids = np.array([next(self._tracks) for _ in rows], int)
        pose = DOWNWARD.copy()
        pose[:2, 3] = np.add((x, y), error)
        view = Viewpoint(LENS, pose, 1.0)
        placed = place_by_range(found.boxes, LENS, 1.0, view.down).moved(pose)
        tracked = Tracked(found, ids, np.ones(len(rows), bool), ids[:0], [], None, None)
        return (tracked, ["urchin"], view, placed), rows.tolist()

    def fly(self, path, drift=(0, 0), recall=1.0):
        """`drift` is the navigation's error for each metre travelled."""
        travelled = np.cumsum(np.linalg.norm(np.diff(path, axis=0, prepend=path[:1]), axis=1))
        for (x, y), metres in zip(path, travelled, strict=True):
            given, rows = self.frame(x, y, np.multiply(drift, metres), recall)
            for row, animal in zip(rows, self.animals.add(*given), strict=True):
                self.ids[row].append(animal)
        return len(self.animals.confirmed)

    def found(self, times=3):
        return sum(len(it) >= times for it in self.ids.values())

    def with_one_id(self):
        return sum(len({it.itself() for it in seen}) == 1 for seen in self.ids.values())


def lane(y, start, end, step=0.1):
    return [(x, y) for x in np.arange(start, end, step if end > start else -step)]
