"""Square crops, each tiled from four frames. NumPy plans them; PyTorch draws the pixels."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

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


def _tile_bounds(seams: Array, size: int) -> tuple[Array, Array]:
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
        start, end = _tile_bounds(seams, size)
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
            for values in (plan.scales, plan.shifts, *_tile_bounds(plan.seams, self._size))
        )
        whole = np.sort(bank.boxes[rows].reshape(-1, 2, 2) * scale + shift, axis=1)
        cut = whole.clip(start, end)
        sides, whole_sides = cut[:, 1] - cut[:, 0], whole[:, 1] - whole[:, 0]
        kept = (sides.min(1) >= MIN_SIDE) & (sides.prod(1) >= MIN_VISIBLE * whole_sides.prod(1))
        table = np.column_stack([tile // TILES, bank.class_ids[rows], cut.reshape(-1, 4)])
        return table.compress(kept, axis=0)

    def tables(self, plan: Plan) -> tuple[Array, Array, Array]:
        """The plan as `draw_mosaics` takes it."""
        sizes = self._bank.sizes[plan.frames]
        geometry = np.concatenate([plan.scales, plan.shifts, sizes], axis=2).astype(np.float32)
        return plan.seams, geometry, self._bank.first_pixel[plan.frames]


def draw_mosaics(
    pixels: Tensor, size: int, seams: Tensor, geometry: Tensor, first_pixel: Tensor
) -> tuple[Tensor, Tensor]:
    """RGB in [0, 1], B x 3 x size x size, and a mask of the pixels that a frame covers."""
    centres = torch.arange(size, device=pixels.device) + 0.5
    right = centres > seams[:, 0, None, None]
    lower = centres[:, None] > seams[:, 1, None, None]

    def per_pixel(per_tile: Tensor) -> Tensor:
        a, b, c, d = per_tile[..., None, None].unbind(1)
        return torch.where(lower, torch.where(right, d, c), torch.where(right, b, a))

    scale_x, scale_y, shift_x, shift_y, width, height = map(per_pixel, geometry.unbind(2))
    x, y = (centres - shift_x) / scale_x, (centres[:, None] - shift_y) / scale_y
    covered = (x >= 0) & (x <= width) & (y >= 0) & (y <= height)
    x, y = (x - 0.5).clamp(min=0).minimum(width - 1), (y - 0.5).clamp(min=0).minimum(height - 1)
    first, row_length = per_pixel(first_pixel), width.long()
    columns = x.long(), x.ceil().long()

    def along_row(row: Tensor) -> Tensor:
        start = first + row.long() * row_length
        before, after = (pixels.index_select(0, (start + c).flatten()).float() for c in columns)
        return before.lerp(after, x.frac().reshape(-1, 1))

    bgr = along_row(y).lerp(along_row(y.ceil()), y.frac().reshape(-1, 1)).reshape(*x.shape, 3)
    return torch.stack(bgr.unbind(3)[::-1], dim=1) / 255, covered[:, None]
