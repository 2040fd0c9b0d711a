"""Augmented batches, painted from their drafts on the device that learns."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from uw_detector.model.native import anchor_points
from uw_detector.support.arrays import Array
from uw_detector.training import compression, mosaic
from uw_detector.training.drafts import Draft, Drafts, Order
from uw_detector.training.frame_bank import FrameBank
from uw_detector.training.mosaic_pixels import gather_pixels, gather_tables, warp_tiles
from uw_detector.training.patches import Layer
from uw_detector.training.picker import Picker
from uw_detector.training.recipes import Augmentation
from uw_detector.training.water import Dials, change_water

MAX_DRAFTERS = 4


def drafters_for(device: torch.device) -> int:
    """A GPU outruns one core's drafting. Without one, learning needs every core."""
    return 0 if device.type == "cpu" else min(len(os.sched_getaffinity(0)) - 1, MAX_DRAFTERS)


@cache
def anchors_of(size: int, device: torch.device) -> Tensor:
    return torch.from_numpy(anchor_points(size, size)).to(device)


class Targets(NamedTuple):
    """Boxes, over a whole batch."""

    crops: Tensor  # N
    class_ids: Tensor  # N
    boxes: Tensor  # N x 4


class Batch(NamedTuple):
    images: Tensor
    targets: Targets
    unknown: Targets  # where a class is neither to be found nor known to be absent
    plan: mosaic.Plan
    mixed: Array  # per crop: whether another lies over it

    def sightings(self, scores: Tensor) -> Array:
        """For `Picker.remember`, from each anchor's score, B x A."""
        plan, device = self.plan, scores.device
        points = anchors_of(self.images.shape[-1], device)[:, :2]
        right, lower = (points > torch.from_numpy(plan.seams).to(device)[:, None]).unbind(2)
        own = (right + 2 * lower)[:, None] == torch.arange(mosaic.TILES, device=device)[:, None]
        peaks, anchors = scores[:, None].where(own, -1).max(2)
        places = (points[anchors].cpu().numpy() - plan.shifts) / plan.scales
        rows: Array = np.dstack([plan.frames, peaks.cpu(), places])[~self.mixed].reshape(-1, 4)
        return rows.compress(rows[:, 1] >= 0, axis=0)


def _finish(
    rgb: Tensor, covered: Tensor, border: Tensor, dials: Dials, noise: Tensor, mixed: Tensor
) -> Tensor:
    rgb = change_water(rgb, dials, noise).where(covered, border)
    return rgb.lerp_(rgb.roll(1, 0), mixed)


class Batches:
    def __init__(
        self,
        bank: FrameBank,
        class_names: Sequence[str],
        device: torch.device,
        compiled: bool = False,
    ) -> None:
        self._bank, self._device, self.picker = bank, device, Picker(bank)
        self._drafts = Drafts(bank, self.picker, class_names)
        self._gather = torch.compile(gather_pixels, dynamic=False, disable=not compiled)
        self._finish = torch.compile(_finish, dynamic=False, disable=not compiled)

    def make(self, seed: Sequence[int], count: int, size: int, settings: Augmentation) -> Batch:
        return self._paint(self._drafts[seed, count, size, settings])

    def stream(self, orders: Iterable[Order], drafters: int) -> Iterator[Batch]:
        """That many other processes draft a few orders ahead."""
        loader = DataLoader(
            self._drafts,
            batch_size=None,
            sampler=orders,
            num_workers=drafters,
            collate_fn=lambda draft: draft,
            multiprocessing_context="fork" if drafters else None,  # they share the frames
        )
        return map(self._paint, loader)

    def _paint(self, draft: Draft) -> Batch:
        size, send = draft.size, self._send
        rgb, covered = self._draw(draft.plan, size)
        self._paste(rgb, draft.props, covered)
        self._paste(rgb, draft.suspended)
        generator = torch.Generator(self._device).manual_seed(draft.noise_seed)
        rgb = self._finish(
            rgb,
            covered,
            send(draft.border).view(-1, 1, 1, 1),
            Dials(*map(send, draft.dials)),
            torch.randn(3, size, size, generator=generator, device=self._device),
            send(draft.mixing).view(-1, 1, 1, 1),
        )
        self._paste(rgb, draft.text)
        if len(chosen := np.flatnonzero(draft.coarseness)):
            rows = send(chosen).long()
            rgb[rows] = compression.compressed(rgb[rows], send(draft.coarseness[chosen]))
        images = rgb.contiguous(memory_format=torch.channels_last)
        targets, unknown = map(self._targets, (draft.labels, draft.unknown))
        return Batch(images, targets, unknown, draft.plan, draft.mixing > 0)

    def _paste(self, rgb: Tensor, layer: Layer, covered: Tensor | None = None) -> None:
        pixels = self._send(layer.pixels.numpy(), np.uint8).T.contiguous() / 255
        areas = [height * width for *_, height, width in layer.places]
        for place, flat in zip(layer.places, torch.split(pixels, areas, 1), strict=False):
            crop, top, left, height, width = place
            rgba = flat.view(4, height, width)
            area = np.s_[crop, :, top : top + height, left : left + width]
            rgb[area].lerp_(rgba[:3], rgba[3])
            if covered is not None:
                covered[area].logical_or_(rgba[3] > 0.5)

    def _targets(self, rows: Array) -> Targets:
        sent = self._send(rows)
        return Targets(sent[:, 0].long(), sent[:, 1].long(), sent[:, 2:])

    def _draw(self, plan: mosaic.Plan, size: int) -> tuple[Tensor, Tensor]:
        bank, device = self._bank, self._device
        if bank.pixels.is_cpu:
            rgb, covered = warp_tiles(bank, plan, size)
            return rgb.to(device), covered.to(device)
        tables = (self._send(table, table.dtype) for table in gather_tables(bank, plan))
        return self._gather(bank.pixels, size, *tables)

    def _send(self, array: Array, dtype: np.typing.DTypeLike = np.float32) -> Tensor:
        tensor, device = torch.from_numpy(np.ascontiguousarray(array, dtype)), self._device
        # From pinned memory, a copy does not wait for the GPU to finish the step before.
        return tensor if device.type == "cpu" else tensor.pin_memory().to(device, non_blocking=True)
