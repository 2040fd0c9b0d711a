"""Several data sets in one run, and frames with nothing in them."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from uw_detector import Detections, UwDetectorError
from uw_detector.evaluation.metrics import score
from uw_detector.model.native import anchor_points
from uw_detector.training.batches import Batches
from uw_detector.training.frame_bank import FrameBank
from uw_detector.training.recipes import Augmentation
from uw_detector.training.sets import load_sets
from uw_detector.training.validation import choose_threshold

CPU = torch.device("cpu")
PLAIN = Augmentation(mixup=0, water=0, mosaic=0)


@pytest.fixture
def batches_of(tmp_path):
    def make(*paths):
        sets = load_sets(paths)
        return Batches(FrameBank(sets, 128, CPU, tmp_path), sets[0].train.class_names, CPU)

    return make


def pick(batches, object_centred=0):
    return batches.picker.pick((20000,), object_centred, np.random.default_rng(0))


def test_classes_are_matched_by_name(shapes, shape_set):
    first, second = load_sets([shapes, shape_set("other", 4, names=("Sea_Urchins", "kelp"))])
    assert first.train.class_names == second.val.class_names == ("crab", "urchin", "kelp")
    assert (first.listed.tolist(), second.listed.tolist()) == ([1, 1, 0], [0, 1, 1])
    assert {it for sample in second.train.samples for it in sample.labels.class_ids} == {1, 2}


def test_sets_with_no_object_between_them_are_refused(shape_set):
    with pytest.raises(UwDetectorError, match=r"no training image of .*pool has a labelled object"):
        load_sets([shape_set("pool", 4, lefts=())])


@pytest.mark.parametrize("object_centred", [0, 1])
@pytest.mark.parametrize("lefts", [(0,), ()], ids=["with objects", "empty"])
def test_a_small_set_counts_for_more_than_its_size(
    shapes, shape_set, batches_of, object_centred, lefts
):
    frames, _ = pick(batches_of(shapes, shape_set("small", 4, lefts=lefts)), object_centred)
    assert np.mean(frames >= 32) == pytest.approx(1 / 5, abs=0.01)


def test_a_set_says_nothing_of_a_class_that_it_does_not_list(shapes, shape_set, batches_of):
    batch = batches_of(shapes, shape_set("crabs", 32, names=("crab",))).make([0], 16, 64, PLAIN)
    crops, class_ids, boxes = batch.unknown
    shown = (boxes[:, 2:] > boxes[:, :2]).all(1)
    assert crops[shown].tolist() == np.flatnonzero(batch.plan.frames[:, 0] >= 32).tolist()
    assert set(class_ids.tolist()) == {1}
    assert boxes[shown].unique(dim=0).tolist() == [[0, 0, 64, 64]]


def test_a_crowd_is_neither_target_nor_background(shapes, shape_set, batches_of):
    batch = batches_of(shapes, shape_set("crowds", 32, iscrowd=1)).make([0], 16, 64, PLAIN)
    crowded = np.flatnonzero(batch.plan.frames[:, 0] >= 32)
    assert not np.isin(batch.targets.crops, crowded).any()
    for crop in crowded:
        coloured = batch.images[crop, ::2].amax(0) > 0.8
        for class_id in (0, 1):
            left = coloured.clone()
            own = (batch.unknown.crops == crop) & (batch.unknown.class_ids == class_id)
            for x1, y1, x2, y2 in batch.unknown.boxes[own].round().long():
                left[y1:y2, x1:x2] = False
            assert not left.any()


def test_a_false_alarm_comes_up_again_until_it_is_cured(shapes, shape_set, batches_of):
    batches = batches_of(shapes, shape_set("pool", 4, lefts=()))
    batches.picker.remember(np.array([[35, 0.9, 100, 20], [3, 0.9, 100, 20]]))
    frames, focus = pick(batches)
    assert np.mean(frames >= 32) == pytest.approx(1 / 5, abs=0.01)
    assert np.mean(frames[frames >= 32] == 35) == pytest.approx(0.95 / (0.95 + 3 * 0.05), abs=0.02)
    assert np.median(focus[frames == 35], axis=0).tolist() == [100, 20]
    assert np.mean(frames == 3) == pytest.approx(4 / 5 / 32, abs=0.005)
    batches.picker.remember(np.array([[35, 0, 0, 0]] * 30))
    assert np.mean(pick(batches)[0] == 35) == pytest.approx(1 / 5 / 4, abs=0.005)


def test_a_score_is_traced_back_to_its_place_in_the_frame(shapes, batches_of):
    batches = batches_of(shapes)
    batch = batches.make([0], 16, 96, replace(PLAIN, mosaic=1))
    x, y = anchor_points(96, 96)[:, :2].astype(int).T
    redness = batch.images[:, 0, y, x]
    red = [row for row in batch.sightings(redness) if row[1] > 0.89]
    assert len(red) > 5
    for frame, _, x, y in red:
        # An anchor is at a corner of four pixels.
        around = batches._bank.frame(int(frame))[int(y) - 1 : int(y) + 2, int(x) - 1 : int(x) + 2]
        assert 230 in around[..., 2]


@pytest.mark.parametrize(
    ("alarms", "threshold"), [([], 0.3), ([0.2] * 9, 0.3), ([0.334] * 9, 0.34), ([0.8] * 9, 0.5)]
)
def test_the_threshold_rises_past_false_alarms_while_that_costs_little(alarms, threshold):
    box = [[0, 0, 9, 9]]
    found = [Detections(box, [it], [0]) for it in [0.3] + [0.505] * 99]
    scores = score([Detections(box, [1], [0])] * 100, found, ["urchin"])
    assert choose_threshold(scores, alarms) == threshold
