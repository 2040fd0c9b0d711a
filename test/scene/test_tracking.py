from collections import defaultdict

import cv2
import numpy as np
import pytest
from rendered_seabed import floor

pytest.importorskip("scipy", reason="needs the tracking extra")

from sweeps import Identities, sweep

from uw_detector import Detections
from uw_detector.datasets import load_dataset
from uw_detector.imaging.files import read_image
from uw_detector.scene.animals import Animals
from uw_detector.scene.tracking import Tracker

FLOOR, NAMES = floor(), ("cucumber", "urchin")
# In a row, 60 pixels apart, so that a jerk puts each where its neighbour was.
ROW = np.array([(200 + 60 * n, 300, 224 + 60 * n, 324) for n in range(4)])


class Dive:
    def __init__(self):
        self.tracker, self.animals, self.seconds = Tracker(), Animals(), 100.0

    def look(self, x=60, y=150, rows=slice(None), after=0.1, class_id=1, image=None, scale=1):
        self.seconds += after
        boxes = (ROW[rows] - (x, y, x, y)) * scale
        found = Detections(boxes, [0.8] * len(boxes), [class_id] * len(boxes))
        image = FLOOR[y : y + 270, x : x + 480] if image is None else image
        stamp, size = round(self.seconds * 1e9), (480 * scale, 270 * scale)
        tracked = self.tracker.update(image, found, stamp, size)
        return [it.id for it in self.animals.add(tracked, NAMES)]


NOTHING, ALL = slice(0), [1, 2, 3, 4]


@pytest.fixture
def dive():
    dive = Dive()
    assert dive.look() == ALL
    return dive


@pytest.mark.parametrize("degrees", range(0, 360, 45))
def test_ids_survive_a_jerk_of_60_pixels(dive, degrees):
    x, y = np.round(60 * np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))]))
    assert dive.look(60 + int(x), 150 + int(y)) == ALL


def test_ids_survive_dropped_frames(dive):
    assert dive.look(150, 70, after=1.0) == ALL


def test_ids_survive_misses_while_the_camera_moves(dive):
    for step in range(1, 6):
        assert dive.look(60 + 20 * step, rows=NOTHING) == []
    assert dive.look(160) == ALL


def test_an_animal_that_leaves_the_view_and_returns_keeps_its_id(dive):
    for y in (230, 310, 390, 310):
        dive.look(y=y, rows=NOTHING)
    assert dive.look(y=230) == ALL


@pytest.mark.parametrize("silt", [np.zeros((270, 480, 3), np.uint8), FLOOR[-270:, :480][::-1]])
def test_ids_survive_a_jerk_behind_a_cloud_of_silt(dive, silt):
    dive.look(rows=NOTHING, image=silt)
    assert dive.look(120) == ALL


def test_boxes_may_be_in_the_pixels_of_a_larger_frame():
    dive = Dive()
    assert dive.look(scale=4) == dive.look(120, scale=4) == ALL


def test_a_change_of_class_keeps_the_id(dive):
    assert dive.look(class_id=0) == ALL


@pytest.mark.parametrize("seconds", [-50, -0.001, 0, 4, 3600])
def test_no_step_of_the_clock_changes_an_id(dive, seconds):
    for x in (70, 80, 90, 100):
        assert dive.look(x, after=seconds) == ALL
    assert dive.animals.counts() == {"urchin": 4}


def test_a_change_of_resolution_keeps_the_ids(dive):
    assert dive.look(80, scale=2) == ALL


def test_an_animal_with_two_boxes_keeps_the_better():
    found = Detections(
        [(10, 10, 50, 50), (12, 12, 50, 54), (45, 10, 85, 50)], [0.4, 0.9, 0.5], [0, 1, 1]
    )
    tracked = Tracker().update(FLOOR, found, 1)
    assert tracked.found.scores.tolist() == pytest.approx([0.9, 0.5])
    assert len(set(tracked.ids.tolist())) == 2


@pytest.mark.parametrize("seed", range(4))
def test_any_frames_and_boxes_give_distinct_ids(seed):
    random, tracker = np.random.default_rng(seed), Tracker()
    shape = [(1, 1, 3), (3, 900, 3), (900, 2, 3), (97, 131, 3)][seed]
    for stamp in range(12):
        corners = random.uniform(0, shape[1::-1], (random.integers(8), 2, 2))
        boxes = np.sort(corners, axis=1).reshape(-1, 4)
        found = Detections(boxes, random.random(len(boxes)), random.integers(2, size=len(boxes)))
        tracked = tracker.update(random.integers(256, size=shape, dtype=np.uint8), found, stamp)
        assert len(set(tracked.ids.tolist()) - {0}) == len(tracked.found)


def test_the_count_takes_the_commoner_class_and_leaves_out_flickers(dive):
    for frame in range(20):
        dive.look(rows=slice(3 if frame < 3 else 2), class_id=int(frame % 4 > 0))
    assert dive.animals.counts() == {"urchin": 2}
    for _ in range(100):
        dive.look(rows=NOTHING)
    assert dive.animals.counts() == {"urchin": 2}


class Seabed:
    """Grain with an animal in about each 150 pixels square, and a camera that finds them all."""

    def __init__(self, height=2400, width=900, stills=False):
        random = np.random.default_rng(1)
        grain = random.uniform(20, 110, (height // 8, width // 8, 1)).astype(np.uint8)
        self.image = cv2.resize(grain.repeat(3, 2), (width, height), interpolation=cv2.INTER_CUBIC)
        self.centres = np.mgrid[50 : width - 50 : 150, 50 : height - 50 : 150].reshape(2, -1).T
        self.centres = self.centres + random.uniform(-45, 45, self.centres.shape)
        self.tracker, self.animals, self.stamp = Tracker(stills), Animals(), 0
        self.ids = defaultdict(list)

    def fly(self, path, period=0.1):
        for x, y, degrees in path:
            view = cv2.getRotationMatrix2D((float(x), float(y)), degrees, 1)
            view[:, 2] += (240 - x, 135 - y)
            centres = self.centres @ view[:, :2].T + view[:, 2]
            rows = np.flatnonzero((np.abs(centres - (240, 135)) < (228, 123)).all(axis=1))
            boxes = np.hstack([centres[rows] - 12, centres[rows] + 12])
            self.stamp += round(period * 1e9)
            found = Detections(boxes, [0.8] * len(rows), [1] * len(rows))
            image = cv2.warpAffine(self.image, view, (480, 270))
            seen = self.animals.add(self.tracker.update(image, found, self.stamp), NAMES)
            for row, animal in zip(rows.tolist(), seen, strict=True):
                self.ids[row].append(animal)
        return self.animals.counts().total()

    def found(self, times=1):
        return sum(len(it) >= times for it in self.ids.values())


def lane(x, start, end, step=20, degrees=0):
    return [(x, y, degrees) for y in range(start, end, step if end > start else -step)]


@pytest.mark.parametrize("turns", [False, True])
def test_out_and_back_with_no_poses_counts_each_animal_once(turns):
    seabed, turn = Seabed(), [(450, 2100, degrees) for degrees in range(0, 180 * turns, 4)]
    count = seabed.fly(lane(450, 300, 2100) + turn + lane(450, 2100, 280, degrees=180 * turns))
    assert count == seabed.found(3) > 30


def test_the_next_lane_is_matched_with_the_last():
    seabed, across = Seabed(), [(x, 2100, 0) for x in range(300, 560, 20)]
    assert seabed.fly(lane(300, 300, 2100) + across + lane(560, 2100, 280)) == seabed.found(3)


@pytest.mark.parametrize("overlap", [0.7, 0.6, 0.4, 0])
@pytest.mark.parametrize("files", [False, True])
def test_stills_count_each_animal_once_at_any_overlap(overlap, files):
    seabed = Seabed(stills=files)
    path = lane(450, 200, 2200, round(270 * (1 - overlap)))
    assert seabed.fly(path, 0.1 if files else 4) == seabed.found() > 25


def test_stills_may_turn_from_one_to_the_next():
    seabed = Seabed(stills=True)
    path = [(x, y, 15 * (n % 2)) for n, (x, y, _) in enumerate(lane(450, 250, 2100, 110))]
    assert seabed.fly(path) == seabed.found()


def test_a_slow_camera_over_plain_sand_counts_one_animal_once():
    tracker, animals, random = Tracker(), Animals(), np.random.default_rng(0)
    for second in range(12):
        sand = random.normal(120, 3, (270, 480, 3)).astype(np.uint8)
        found = Detections(ROW[:1] - (0, 200, 0, 200) + 6 * second, [0.8], [1])
        animals.add(tracker.update(sand, found, second * 10**9), NAMES)
    assert animals.counts() == {"urchin": 1}


def test_a_sweep_over_real_frames_with_a_detector_that_blinks(data):
    dataset = load_dataset(data / "urpc", "test")
    samples, random = dataset.samples[::100], np.random.default_rng(0)
    tracker, animals, identities = Tracker(), Animals(), Identities()
    for shot in sweep([read_image(it.path) for it in samples], [it.truth for it in samples], 0):
        found = shot.truth[shot.mostly_visible & (random.random(len(shot.truth)) > 0.2)]
        found = found.with_boxes(found.boxes + random.normal(0, 1.5, found.boxes.shape))
        tracked = tracker.update(shot.image, found[: 0 if shot.blind else None], shot.stamp)
        animals.add(tracked, dataset.class_names)
        identities.add(shot, tracked.found, tracked.ids)
    assert identities.right / identities.paired > 0.9
    assert animals.counts().total() == pytest.approx(len(identities.animals()), rel=0.1)
