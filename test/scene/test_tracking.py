import numpy as np
import pytest
from rendered_seabed import floor

pytest.importorskip("scipy", reason="needs the tracking extra")

from sweeps import Identities, sweep

from uw_detector import Detections
from uw_detector.datasets import load_dataset
from uw_detector.imaging.files import read_image
from uw_detector.scene.census import Census
from uw_detector.scene.tracking import Tracker

FLOOR, NAMES = floor(), ("cucumber", "urchin")
# In a row, 60 pixels apart, so that a jerk puts each where its neighbour was.
ROW = np.array([(200 + 60 * n, 300, 224 + 60 * n, 324) for n in range(4)])


class Dive:
    def __init__(self):
        self.tracker, self.census, self.seconds = Tracker(), Census(), 100.0

    def look(self, x=60, y=150, rows=slice(None), after=0.1, class_id=1, image=None, scale=1):
        self.seconds += after
        boxes = (ROW[rows] - (x, y, x, y)) * scale
        found = Detections(boxes, [0.8] * len(boxes), [class_id] * len(boxes))
        image = FLOOR[y : y + 270, x : x + 480] if image is None else image
        stamp, size = round(self.seconds * 1e9), (480 * scale, 270 * scale)
        tracked = self.tracker.update(image, found, stamp, size)
        self.census.add(tracked, NAMES)
        return tracked.ids.tolist()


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


def test_tracks_age_on_empty_frames(dive):
    for _ in range(4):
        dive.look(rows=NOTHING, after=1.0)
    assert dive.look() == [5, 6, 7, 8]


def test_time_that_jumps_back_ends_the_tracks_but_keeps_the_count(dive):
    dive.look(), dive.look()
    assert dive.look(after=-50) == [5, 6, 7, 8]
    assert dive.census.counts() == {"urchin": 4}


def test_an_animal_with_two_boxes_keeps_the_better():
    found = Detections(
        [(10, 10, 50, 50), (12, 12, 50, 54), (45, 10, 85, 50)], [0.4, 0.9, 0.5], [0, 1, 1]
    )
    tracked = Tracker().update(FLOOR, found, 1)
    assert tracked.found.scores.tolist() == pytest.approx([0.9, 0.5])
    assert tracked.ids.tolist() == [1, 2]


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


def test_the_census_takes_the_commoner_class_and_leaves_out_flickers(dive):
    for frame in range(20):
        dive.look(rows=slice(3 if frame < 3 else 2), class_id=int(frame % 4 > 0))
    assert dive.census.counts() == {"urchin": 2}
    dive.look(rows=NOTHING, after=10)
    assert dive.census.counts() == {"urchin": 2}


def test_after_a_reset_only_new_animals_count():
    dive = Dive()
    for _ in range(3):
        dive.look(rows=slice(3))
    dive.census.reset()
    for _ in range(3):
        dive.look()
    assert dive.census.counts() == {"urchin": 1}


def test_a_sweep_over_real_frames_with_a_detector_that_blinks(data):
    dataset = load_dataset(data / "urpc", "test")
    samples, random = dataset.samples[::100], np.random.default_rng(0)
    tracker, census, identities = Tracker(), Census(), Identities()
    for shot in sweep([read_image(it.path) for it in samples], [it.truth for it in samples], 0):
        found = shot.truth[shot.mostly_visible & (random.random(len(shot.truth)) > 0.2)]
        found = found.with_boxes(found.boxes + random.normal(0, 1.5, found.boxes.shape))
        tracked = tracker.update(shot.image, found[: 0 if shot.blind else None], shot.stamp)
        census.add(tracked, dataset.class_names)
        identities.add(shot, tracked.found, tracked.ids)
    assert identities.right / identities.paired > 0.9
    assert census.counts().total() == pytest.approx(len(identities.animals()), rel=0.1)
