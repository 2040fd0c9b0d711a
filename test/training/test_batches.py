from dataclasses import replace

import numpy as np
import pytest
import torch

from uw_detector.datasets import load_dataset
from uw_detector.training.batches import Batches
from uw_detector.training.frame_bank import FrameBank
from uw_detector.training.mosaic import MosaicPlanner
from uw_detector.training.mosaic_pixels import gather_pixels, gather_tables, warp_tiles
from uw_detector.training.recipes import Augmentation
from uw_detector.training.water import Dials, change_water, random_dials

CPU = torch.device("cpu")
GEOMETRY_ONLY = Augmentation(mixup=0, water=0)


@pytest.fixture(scope="module")
def bank(shapes, tmp_path_factory):
    samples = load_dataset(shapes, "train").samples
    return FrameBank(samples, 192, CPU, tmp_path_factory.mktemp("bank"))


@pytest.fixture(scope="module")
def batches(bank):
    return Batches(bank, 8, 96, CPU)


@pytest.mark.parametrize("seed", range(4))
def test_the_gpu_way_of_drawing_gives_the_same_crops(bank, seed):
    plan = MosaicPlanner(bank, 96).plan(16, Augmentation(), np.random.default_rng(seed))
    warped, covered = warp_tiles(bank, plan, 96)
    tables = map(torch.from_numpy, gather_tables(bank, plan))
    gathered, also_covered = gather_pixels(bank.pixels, 96, *tables)
    assert covered.float().mean() > 0.5
    assert torch.equal(covered, also_covered)
    assert ((warped - gathered) * covered).abs().max() < 0.03


@pytest.mark.parametrize("seed", range(8))
def test_boxes_follow_their_pixels(batches, seed):
    images, targets = batches.make([seed], GEOMETRY_ONLY)
    assert len(targets.crops)
    for crop, class_id, box in zip(*targets, strict=True):
        x1, y1, x2, y2 = box.round().long().tolist()
        coloured = images[crop, 2 * class_id] > 0.53  # red for class 0, blue for class 1
        assert coloured[y1 + 1 : y2 - 1, x1 + 1 : x2 - 1].all()
    labelled = torch.zeros(8, 96, 96, dtype=torch.bool)
    for crop, (x1, y1, x2, y2) in zip(targets.crops, targets.boxes.round().long(), strict=True):
        labelled[crop, y1:y2, x1:x2] = True
    # All but slivers at the seams are labelled.
    assert labelled[images[:, ::2].amax(1) > 0.53].float().mean() > 0.75


def test_mixup_carries_the_objects_of_both_crops(batches):
    plain, alone = batches.make([1], GEOMETRY_ONLY)
    mixed, both = batches.make([1], replace(GEOMETRY_ONLY, mixup=1))
    assert (mixed - (plain + plain.roll(1, 0)) / 2).abs().max() <= 0.1
    wanted = torch.cat([alone.boxes[alone.crops == 3], alone.boxes[alone.crops == 2]])
    assert both.boxes[both.crops == 3].tolist() == wanted.tolist()


def test_a_batch_depends_on_its_seed_alone(batches):
    first, other, again = (batches.make([seed], Augmentation())[0] for seed in (1, 2, 1))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


@pytest.mark.parametrize("share", [0, 1])
def test_water_changes_its_share_of_crops_and_stays_in_range(share):
    rgb = torch.rand(64, 3, 16, 16, generator=torch.Generator().manual_seed(0))
    dials = Dials(*map(torch.from_numpy, random_dials(64, share, np.random.default_rng(0))))
    changed = change_water(rgb, dials, torch.ones(3, 16, 16))
    assert 0 <= changed.min() <= changed.max() <= 1
    assert ((changed - rgb).abs().amax((1, 2, 3)) > 1e-3).float().mean() == share
