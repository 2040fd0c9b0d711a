"""A virtual camera that sweeps over labelled frames laid end to end, and scores for a tracker.

The pictures are real and the motion is synthetic: a flat scene has no parallax.
"""

from collections import Counter
from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from uw_detector import Detections
from uw_detector.detections import box_areas, overlaps

WIDTH, HEIGHT = 640, 360
PERIOD = 100_000_000  # 10 frames a second
ZOOM, SPEED, JERK = 1.2, 14, 60  # speed and jerk are in pixels of the view


class Shot(NamedTuple):
    image: np.ndarray
    stamp: int
    truth: Detections  # the part of each animal that is in view
    animals: np.ndarray  # their numbers
    mostly_visible: np.ndarray
    blind: bool  # the detector is to be taken as having missed everything


def sweep(images, labels, seed):
    """Shots of 640x360 frames, with sway, roll, heave, tilt, jerks, drops, lamp and noise."""
    random = np.random.default_rng(seed)
    floor = np.vstack(images)
    boxes = np.vstack(
        [it.boxes + np.array([0, 1, 0, 1]) * HEIGHT * n for n, it in enumerate(labels)]
    )
    class_ids = np.concatenate([it.class_ids for it in labels])
    x, y = np.meshgrid(np.linspace(-1, 1, WIDTH), np.linspace(-1, 1, HEIGHT))
    lamp = np.dstack([1.1 - 0.2 * (x**2 + y**2)] * 3).astype(np.float32)
    noise = random.normal(0, 3, (2 * HEIGHT, WIDTH, 3)).astype(np.float32)
    phases = random.uniform(0, 2 * np.pi, 4)
    along, aside, tick, blind_until = len(floor) - HEIGHT / 2, 0.0, 0, 0
    while along > HEIGHT / 2:
        sway, roll, heave, pitch = np.sin(tick / np.array([11, 7, 13, 17]) + phases)
        turn = cv2.getRotationMatrix2D((0, 0), 5 * roll, ZOOM * (1 + 0.06 * heave))
        view = (
            _shift(WIDTH / 2, HEIGHT / 2)
            @ np.vstack([turn, (0, 0, 1)])
            @ np.array([[1, 0, 0], [0, 1, 0], [0, -3e-4 - 1e-4 * pitch, 1]])
            @ _shift(-WIDTH / 2 - 25 * sway - aside, -along)
        )
        image = cv2.warpPerspective(floor, view, (WIDTH, HEIGHT), borderValue=cv2.mean(floor[::32]))
        image = cv2.convertScaleAbs(image * lamp + noise[random.integers(HEIGHT) :][:HEIGHT])
        whole = _seen_from(view, boxes)
        cut = np.clip(whole, 0, (WIDTH, HEIGHT) * 2)
        share = box_areas(cut) / box_areas(whole)
        near = np.abs(boxes[:, 1] - along) < 2 * HEIGHT
        animals = np.flatnonzero(near & (share > 0.1))
        truth = Detections(cut[animals], np.ones(len(animals)), class_ids[animals])
        yield Shot(image, tick * PERIOD, truth, animals, share[animals] > 0.5, tick < blind_until)

        ticks = 1 + (random.integers(1, 6) if random.random() < 0.05 else 0)
        tick, along, aside = tick + ticks, along - ticks * SPEED / ZOOM, aside * 0.8
        if random.random() < 0.1:
            angle = random.uniform(0, 2 * np.pi)
            along += JERK / ZOOM * np.sin(angle)
            aside += JERK / ZOOM * np.cos(angle)
        if random.random() < 0.02:
            blind_until = tick + random.integers(1, 6)


def _shift(x, y):
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]])


def _seen_from(view, boxes):
    centres, halves = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]) / 2
    middles = centres[:, None] + halves[:, None] * np.array([(-1, 0), (0, -1), (1, 0), (0, 1)])
    points = cv2.perspectiveTransform(middles.reshape(1, -1, 2), view).reshape(-1, 4, 2)
    return np.hstack([points.min(axis=1), points.max(axis=1)])


class Identities:
    """IDF1 (Ristani et al., 2016) over one sweep, with a detection paired to a label at IoU 0.5."""

    def __init__(self):
        self.pairs = Counter()  # frames, by (animal, track)
        self.labels = self.detections = 0
        self.frames_in_view = Counter()  # by (animal, class id)

    def add(self, shot, found, ids):
        fit = overlaps(found.boxes, shot.truth.boxes)
        fit[fit < 0.5] = 0
        rows, columns = linear_sum_assignment(fit, maximize=True)
        paired = fit[rows, columns] > 0
        rows, columns = rows[paired], columns[paired]
        self.pairs.update(zip(shot.animals[columns].tolist(), ids[rows].tolist(), strict=True))
        wanted = shot.mostly_visible.copy()
        self.frames_in_view.update(
            zip(shot.animals[wanted].tolist(), shot.truth.class_ids[wanted].tolist(), strict=True)
        )
        wanted[columns] = True
        self.labels += int(wanted.sum())
        self.detections += len(found)

    @property
    def paired(self):
        return sum(self.pairs.values())

    @property
    def right(self):
        """Paired detections that carry their animal's one id. A negative id is no id."""
        pairs = {pair: frames for pair, frames in self.pairs.items() if pair[1] >= 0}
        if not pairs:
            return 0
        table = np.zeros(np.max(list(pairs), axis=0) + 1)
        table[tuple(zip(*pairs, strict=True))] = list(pairs.values())
        return int(table[linear_sum_assignment(table, maximize=True)].sum())

    def animals(self, frames=3):
        """The class id of each animal that was mostly in view for that many frames."""
        return {animal: kind for (animal, kind), n in self.frames_in_view.items() if n >= frames}
