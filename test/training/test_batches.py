from dataclasses import replace

import numpy as np
import pytest
import torch

from uw_detector.training import compression, mosaic
from uw_detector.training.batches import Batches
from uw_detector.training.frame_bank import FrameBank
from uw_detector.training.mosaic_pixels import gather_pixels, gather_tables, warp_tiles
from uw_detector.training.recipes import Augmentation, Recipe
from uw_detector.training.sets import load_sets
from uw_detector.training.water import Dials, change_water, random_dials

CPU = torch.device("cpu")
GEOMETRY_ONLY = Augmentation(mixup=0, water=0)


@pytest.fixture(scope="module")
def bank(shapes, tmp_path_factory):
    return FrameBank(load_sets([shapes]), 192, CPU, tmp_path_factory.mktemp("bank"))


@pytest.fixture(scope="module")
def batches(bank):
    return Batches(bank, ("crab", "urchin"), CPU)


@pytest.mark.parametrize("seed", range(4))
def test_the_gpu_way_of_drawing_gives_the_same_crops(bank, batches, seed):
    plan = mosaic.plan(bank, batches.picker, 16, 96, Augmentation(), np.random.default_rng(seed))
    warped, covered = warp_tiles(bank, plan, 96)
    tables = map(torch.from_numpy, gather_tables(bank, plan))
    gathered, also_covered = gather_pixels(bank.pixels, 96, *tables)
    assert covered.float().mean() > 0.5
    assert torch.equal(covered, also_covered)
    assert ((warped - gathered) * covered).abs().max() < 0.03


@pytest.mark.parametrize("seed", range(8))
def test_boxes_follow_their_pixels(batches, seed):
    images, targets, *_ = batches.make([seed], 8, 96, GEOMETRY_ONLY)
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


@pytest.mark.parametrize("seed", range(4))
def test_a_pasted_object_is_labelled_where_it_lies_and_keeps_its_colour(batches, seed):
    plain = batches.make([seed], 8, 96, GEOMETRY_ONLY)
    images, targets, *_ = batches.make([seed], 8, 96, replace(GEOMETRY_ONLY, pasted=1))
    added = list(zip(*targets, strict=True))[len(plain.targets.crops) :]
    assert added
    changed = (images - plain.images).abs().amax(1) > 0.3
    for crop, class_id, box in added:
        x1, y1, x2, y2 = box.long().tolist()
        middle = images[crop, :, (y1 + y2) // 2, (x1 + x2) // 2]
        alone = sum(other == crop for other, *_ in added) == 1
        assert middle.argmax() == 2 * class_id or not alone
        changed[crop, max(y1 - 2, 0) : y2 + 2, max(x1 - 2, 0) : x2 + 2] = False
    assert not changed.any()


def test_a_decoy_is_no_urchin_but_says_nothing_of_a_teams_own_class(batches):
    plain = batches.make([0], 8, 96, GEOMETRY_ONLY)
    batch = batches.make([0], 8, 96, replace(GEOMETRY_ONLY, decoys=1))
    assert torch.equal(batch.targets.boxes, plain.targets.boxes)
    assert set(batch.unknown.class_ids.tolist()) == {0}


@pytest.mark.parametrize("change", ["suspended", "text", "compression", "black_border"])
def test_what_a_vehicle_adds_changes_the_pixels_and_no_label(batches, change):
    settings = replace(GEOMETRY_ONLY, scale=(0.3, 1))
    plain = batches.make([0], 16, 160, settings)  # larger than a frame, to leave a border
    batch = batches.make([0], 16, 160, replace(settings, **{change: 1}))
    assert 0 <= batch.images.min() <= batch.images.max() <= 1
    assert ((batch.images - plain.images).abs().amax((1, 2, 3)) > 0.05).float().mean() > 0.5
    assert torch.equal(batch.targets.boxes, plain.targets.boxes)


@pytest.mark.parametrize("seed", range(6))
def test_every_augmentation_at_once_gives_sound_crops_of_any_size(bank, seed):
    size = 64 * (1 + seed % 3)
    everything = Augmentation(**{name: 1 for name in vars(Augmentation()) if name != "scale"})
    batch = Batches(bank, ("starfish", "urchin"), CPU).make([seed], 6, size, everything)
    boxes = batch.targets.boxes
    assert 0 <= batch.images.min() <= batch.images.max() <= 1
    assert 0 <= boxes.min() <= boxes.max() <= size
    assert (boxes[:, 2:] - boxes[:, :2] >= mosaic.MIN_SIDE).all()


def test_the_finest_compression_keeps_a_grey_picture():
    grey = torch.rand(2, 1, 32, 48, generator=torch.Generator().manual_seed(0)).repeat(1, 3, 1, 1)
    assert (compression.compressed(grey, torch.full((2,), 1e-5)) - grey).abs().max() < 1e-3


def test_mixup_carries_the_objects_of_both_crops(batches):
    plain, alone, *_ = batches.make([1], 8, 96, GEOMETRY_ONLY)
    mixed, both, *_ = batches.make([1], 8, 96, replace(GEOMETRY_ONLY, mixup=1))
    assert (mixed - (plain + plain.roll(1, 0)) / 2).abs().max() <= 0.1
    wanted = torch.cat([alone.boxes[alone.crops == 3], alone.boxes[alone.crops == 2]])
    assert both.boxes[both.crops == 3].tolist() == wanted.tolist()


def test_a_batch_depends_on_its_seed_alone(batches):
    first, other, again = (
        batches.make([seed], 8, 96, Recipe.augmentation)[0] for seed in (1, 2, 1)
    )
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


@pytest.mark.parametrize("share", [0, 1])
def test_water_changes_its_share_of_crops_and_stays_in_range(share):
    rgb = torch.rand(64, 3, 16, 16, generator=torch.Generator().manual_seed(0))
    dials = Dials(*map(torch.from_numpy, random_dials(64, share, 1, np.random.default_rng(0))))
    changed = change_water(rgb, dials, torch.ones(3, 16, 16))
    assert 0 <= changed.min() <= changed.max() <= 1
    assert ((changed - rgb).abs().amax((1, 2, 3)) > 1e-3).float().mean() == share


def test_other_processes_draft_the_same_batches(batches):
    orders = [([seed], 8, 96, Recipe.augmentation) for seed in range(5)]
    for order, batch in zip(orders, batches.stream(orders, drafters=2), strict=True):
        assert torch.equal(batch.images, batches.make(*order).images)
