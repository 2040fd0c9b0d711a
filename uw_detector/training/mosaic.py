"""Plans square crops, each tiled from four frames, and moves the labels with them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from uw_detector.arrays import Array
from uw_detector.training.frame_bank import FrameBank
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


class MosaicPlanner:
    def __init__(self, bank: FrameBank, size: int) -> None:
        self._bank, self._size = bank, size
        self._label_frames = np.repeat(np.arange(len(bank)), bank.label_counts)
        self._balanced = np.cumsum(1 / np.bincount(bank.class_ids)[bank.class_ids])

    def plan(self, batch: int, settings: Augmentation, random: np.random.Generator) -> Plan:
        bank, size, tiles = self._bank, self._size, (batch, TILES)
        seams = random.integers(size // 4, size - size // 4, (batch, 2))
        seams[random.random(batch) >= settings.mosaic] = size

        centred = random.random(tiles) < settings.object_centred
        labels = self._balanced.searchsorted(random.random(tiles) * self._balanced[-1])
        frames = np.where(centred, self._label_frames[labels], random.integers(0, len(bank), tiles))
        centres = (bank.boxes[labels, :2] + bank.boxes[labels, 2:]) / 2
        anywhere = random.random((*tiles, 2)) * bank.sizes[frames]
        focus = np.where(centred[..., None], centres, anywhere)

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

    def labels(self, plan: Plan) -> Array:
        """N x 6: crop, class, x1, y1, x2, y2."""
        bank, frames = self._bank, plan.frames.ravel()
        counts = bank.label_counts[frames]
        tile = np.repeat(np.arange(len(frames)), counts)
        rows = np.arange(len(tile)) + (bank.first_label[frames] - counts.cumsum() + counts)[tile]
        scale, shift, start, end = (
            values.reshape(-1, 1, 2)[tile]
            for values in (plan.scales, plan.shifts, *tile_bounds(plan.seams, self._size))
        )
        whole = np.sort(bank.boxes[rows].reshape(-1, 2, 2) * scale + shift, axis=1)
        cut = whole.clip(start, end)
        sides, whole_sides = cut[:, 1] - cut[:, 0], whole[:, 1] - whole[:, 0]
        kept = (sides.min(1) >= MIN_SIDE) & (sides.prod(1) >= MIN_VISIBLE * whole_sides.prod(1))
        table = np.column_stack([tile // TILES, bank.class_ids[rows], cut.reshape(-1, 4)])
        return table.compress(kept, axis=0)
