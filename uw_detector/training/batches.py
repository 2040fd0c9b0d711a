"""Augmented batches. Each depends on its seed alone, which is what lets a run resume exactly."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from uw_detector.arrays import Array
from uw_detector.imaging.letterbox import PAD_VALUE
from uw_detector.training.frame_bank import FrameBank
from uw_detector.training.mosaic import MosaicPlanner, Plan
from uw_detector.training.mosaic_pixels import gather_pixels, gather_tables, warp_tiles
from uw_detector.training.recipes import Augmentation
from uw_detector.training.water import Dials, change_water, random_dials


class Targets(NamedTuple):
    """Every object in a batch."""

    crops: Tensor  # N
    class_ids: Tensor  # N
    boxes: Tensor  # N x 4


def _finish(rgb: Tensor, covered: Tensor, dials: Dials, noise: Tensor, mixed: Tensor) -> Tensor:
    rgb = change_water(rgb, dials, noise).masked_fill_(~covered, PAD_VALUE / 255)
    return rgb.lerp_(rgb.roll(1, 0), mixed).contiguous(memory_format=torch.channels_last)


def _send(array: Array, device: torch.device) -> Tensor:
    tensor = torch.from_numpy(np.ascontiguousarray(array))
    # From pinned memory, a copy does not wait for the GPU to finish the step before.
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor


class Batches:
    def __init__(
        self, bank: FrameBank, batch: int, crop: int, device: torch.device, compiled: bool = False
    ) -> None:
        self._bank, self._planner = bank, MosaicPlanner(bank, crop)
        self._batch, self._crop, self._device = batch, crop, device
        self._gather = torch.compile(gather_pixels, dynamic=False, disable=not compiled)
        self._finish = torch.compile(_finish, dynamic=False, disable=not compiled)

    def make(self, seed: Sequence[int], settings: Augmentation) -> tuple[Tensor, Targets]:
        random, batch, device = np.random.default_rng(seed), self._batch, self._device
        plan = self._planner.plan(batch, settings, random)
        labels = self._planner.labels(plan)

        # Mixup lays each chosen crop's predecessor over it, with that crop's objects.
        mixed = (random.random(batch) < settings.mixup) & (batch > 1)
        shown_again = labels.copy()
        shown_again[:, 0] = (labels[:, 0] + 1) % batch
        labels = np.concatenate([labels, shown_again[mixed[shown_again[:, 0].astype(int)]]])
        shares = (mixed * random.uniform(0.4, 0.6, batch)).astype(np.float32).reshape(-1, 1, 1, 1)

        dials = random_dials(batch, settings.water, random)
        generator = torch.Generator(device).manual_seed(int(random.integers(2**63)))
        images = self._finish(
            *self._draw(plan),
            Dials(*(_send(dial, device) for dial in dials)),
            torch.randn(3, self._crop, self._crop, generator=generator, device=device),
            _send(shares, device),
        )
        rows = _send(labels.astype(np.float32), device)
        return images, Targets(rows[:, 0].long(), rows[:, 1].long(), rows[:, 2:])

    def _draw(self, plan: Plan) -> tuple[Tensor, Tensor]:
        bank, device = self._bank, self._device
        if bank.pixels.is_cpu:
            rgb, covered = warp_tiles(bank, plan, self._crop)
            return rgb.to(device), covered.to(device)
        tables = (_send(table, device) for table in gather_tables(bank, plan))
        return self._gather(bank.pixels, self._crop, *tables)
