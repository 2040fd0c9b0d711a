"""Plans square crops, each tiled from four frames, and moves the labels with them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from uw_detector.support.arrays import Array
from uw_detector.training.frame_bank import FrameBank
from uw_detector.training.picker import Picker
from uw_detector.training.recipes import Augmentation

TILES = 4  # top left, top right, bottom left, bottom right
MAX_STRETCH = 1.25
MIN_VISIBLE = 0.3  # of a box's area
MIN_SIDE = 3  # pixels


class Plan(NamedTuple):
    """A crop's point is `frame point * scale + shift`. Pairs are (x, y)."""

    seams: Array  # B x 2: where the tiles meet
    frames: Array  # B x TILES
    scales: Array  # B x TILES x 2, negative for a flip
    shifts: Array  # B x TILES x 2


def tile_bounds(seams: Array, size: int) -> tuple[Array, Array]:
    second = np.array([[0, 0], [1, 0], [0, 1], [1, 1]], bool)
    return np.where(second, seams[:, None], 0), np.where(second, size, seams[:, None])


def tile_at(seams: Array, points: Array) -> Array:
    return np.asarray((points > seams) @ [1, 2])


def plan(
    bank: FrameBank,
    picker: Picker,
    count: int,
    size: int,
    settings: Augmentation,
    random: np.random.Generator,
) -> Plan:
    tiles = count, TILES
    seams = random.integers(size // 4, size - size // 4, (count, 2))
    seams[random.random(count) >= settings.mosaic] = size
    frames, focus = picker.pick(tiles, settings.object_centred, random)

    low, high = np.log(settings.scale)
    stretch = random.uniform(-0.5, 0.5, (*tiles, 1)) * np.log(MAX_STRETCH) * [1, -1]
    scales = np.exp(random.triangular(low, 0, high, (*tiles, 1)) + stretch)
    scales *= np.where(random.random((*tiles, 2)) < [0.5, settings.upside_down], -1, 1)

    # The focus lands in its tile; then the frame slides to leave as little gap as it can.
    start, end = tile_bounds(seams, size)
    shifts = start + (end - start) * random.uniform(0.2, 0.8, (*tiles, 2)) - focus * scales
    extent = bank.sizes[frames] * scales
    flush = start - np.minimum(extent, 0), end - np.maximum(extent, 0)
    return Plan(seams, frames, scales, shifts.clip(np.minimum(*flush), np.maximum(*flush)))


def labels(bank: FrameBank, plan: Plan, size: int) -> tuple[Array, Array]:
    """The objects, and the places that say nothing of a class: crop, class, x1, y1, x2, y2."""
    frames = plan.frames.ravel()
    counts = bank.label_counts[frames]
    tile = np.repeat(np.arange(len(frames)), counts)
    rows = np.arange(len(tile)) + (bank.first_label[frames] - counts.cumsum() + counts)[tile]
    bounds = np.stack(tile_bounds(plan.seams, size), axis=2).reshape(-1, 2, 2)
    scale, shift = (values.reshape(-1, 1, 2)[tile] for values in (plan.scales, plan.shifts))
    whole = np.sort(bank.boxes[rows].reshape(-1, 2, 2) * scale + shift, axis=1)
    cut = whole.clip(bounds[tile, :1], bounds[tile, 1:]).reshape(-1, 4)
    objects = np.column_stack([tile // TILES, bank.class_ids[rows], cut])
    crowd, classes = bank.crowd[rows], bank.listed.shape[1]

    # A crowd box often marks a doubt about the class itself, so it excuses every class.
    crowds = objects[crowd].repeat(classes, axis=0)
    crowds[:, 1] = np.arange(len(crowds)) % classes
    silent, unlisted = np.nonzero(~bank.listed[bank.set_ids[frames]])
    unsaid = np.column_stack([silent // TILES, unlisted, bounds[silent].reshape(-1, 4)])
    return objects[~crowd & is_visible(cut, whole.reshape(-1, 4))], np.vstack([crowds, unsaid])


def is_visible(cut: Array, whole: Array) -> Array:
    """Whether enough is left of a box to learn from."""
    sides, whole_sides = (box[..., 2:] - box[..., :2] for box in (cut, whole))
    enough = sides.prod(-1) >= MIN_VISIBLE * whole_sides.prod(-1)
    return np.asarray(enough & (sides.min(-1) >= MIN_SIDE))
