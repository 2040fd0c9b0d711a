"""Augmented batches. Each depends on its seed and the picker's memory alone, so a run resumes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from uw_detector.imaging.letterbox import PAD_VALUE
from uw_detector.model.native import anchor_points
from uw_detector.support.arrays import Array
from uw_detector.training import compression, mosaic, overlays
from uw_detector.training.frame_bank import FrameBank
from uw_detector.training.mosaic_pixels import gather_pixels, gather_tables, warp_tiles
from uw_detector.training.patches import Patch
from uw_detector.training.picker import Picker
from uw_detector.training.props import Props, box_of, hides
from uw_detector.training.recipes import Augmentation
from uw_detector.training.water import Dials, change_water, random_dials

PROPS_PER_CROP = 2  # tries, each of objects and of decoys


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

    def sightings(self, scores: Array) -> Array:
        """For `Picker.remember`, from each anchor's score, B x A."""
        plan, size = self.plan, self.images.shape[-1]
        points = anchor_points(size, size)[:, :2]
        tiles = mosaic.tile_at(plan.seams[:, None], points)
        own = np.where(tiles[:, None] == np.arange(mosaic.TILES)[:, None], scores[:, None], -1)
        places = (points[own.argmax(2)] - plan.shifts) / plan.scales
        rows: Array = np.dstack([plan.frames, own.max(2), places])[~self.mixed].reshape(-1, 4)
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
        self._props = Props(bank, self.picker, class_names)
        self._gather = torch.compile(gather_pixels, dynamic=False, disable=not compiled)
        self._finish = torch.compile(_finish, dynamic=False, disable=not compiled)

    def make(self, seed: Sequence[int], count: int, size: int, settings: Augmentation) -> Batch:
        random, send = np.random.default_rng(seed), self._send

        def some(share: float) -> Array:
            return random.random(count) < share

        plan = mosaic.plan(self._bank, self.picker, count, size, settings, random)
        labels, unknown = mosaic.labels(self._bank, plan, size)
        rgb, covered = self._draw(plan, size)
        for crop in np.tile(range(count), PROPS_PER_CROP).tolist():
            found, doubtful = self._add_props(rgb, covered, plan, crop, labels, settings, random)
            labels, unknown = np.vstack([labels, *found]), np.vstack([unknown, *doubtful])
        for crop in np.flatnonzero(some(settings.suspended)):
            self._paste(rgb[crop], overlays.suspended(size, random))

        mixed = some(settings.mixup) & (count > 1)
        dials = random_dials(count, settings.water, settings.hot_spot, random)
        generator = torch.Generator(self._device).manual_seed(int(random.integers(2**63)))
        rgb = self._finish(
            rgb,
            covered,
            send(~some(settings.black_border) * PAD_VALUE / 255).view(-1, 1, 1, 1),
            Dials(*map(send, dials)),
            torch.randn(3, size, size, generator=generator, device=self._device),
            send(mixed * random.uniform(0.4, 0.6, count)).view(-1, 1, 1, 1),
        )
        for crop in np.flatnonzero(some(settings.text)):
            for line in overlays.caption(size, random):
                self._paste(rgb[crop], line)
        if len(chosen := np.flatnonzero(some(settings.compression))):
            steps = random.uniform(compression.FINEST_STEP, compression.COARSEST_STEP, len(chosen))
            rows = send(chosen).long()
            rgb[rows] = compression.compressed(rgb[rows], send(steps))
        images = rgb.contiguous(memory_format=torch.channels_last)
        return Batch(
            images, self._targets(labels, mixed), self._targets(unknown, mixed), plan, mixed
        )

    def _add_props(
        self,
        rgb: Tensor,
        covered: Tensor,
        plan: mosaic.Plan,
        crop: int,
        labels: Array,
        settings: Augmentation,
        random: np.random.Generator,
    ) -> tuple[list[Array], list[Array]]:
        """Perhaps a decoy and perhaps an object. Returns their rows of labels and of unknowns."""
        size, props, taken = rgb.shape[-1], self._props, labels[labels[:, 0] == crop, 2:]

        def lay(patch: Patch, needs_label: bool) -> Array | None:
            whole = box_of(patch)
            box = whole.clip(0, size)
            if hides(box, taken) or (needs_label and not mosaic.is_visible(box, whole)):
                return None
            self._paste(rgb[crop], patch, covered[crop])
            return box

        found, doubtful = [], []
        if random.random() < settings.decoys and not props.like_a_decoy.all():
            box = lay(props.a_decoy(plan, crop, size, random), needs_label=False)
            if box is not None:
                doubtful = [np.r_[crop, it, box] for it in np.flatnonzero(props.like_a_decoy)]
        chosen = random.random() < settings.pasted and props.an_object(plan, crop, size, random)
        if chosen and (box := lay(chosen[0], needs_label=True)) is not None:
            found = [np.r_[crop, chosen[1], box]]
        return found, doubtful

    def _paste(self, rgb: Tensor, patch: Patch, covered: Tensor | None = None) -> None:
        left, top, pixels = patch.within(rgb.shape[-1])
        rgba = self._send(pixels).permute(2, 0, 1)
        area = np.s_[:, top : top + rgba.shape[1], left : left + rgba.shape[2]]
        rgb[area].lerp_(rgba[:3], rgba[3])
        if covered is not None:
            covered[area] |= rgba[3] > 0.5

    def _targets(self, rows: Array, mixed: Array) -> Targets:
        """Mixup lays each chosen crop's predecessor over it, with that crop's boxes."""
        again = rows.copy()
        again[:, 0] = (rows[:, 0] + 1) % len(mixed)
        sent = self._send(np.vstack([rows, again[mixed[again[:, 0].astype(int)]]]))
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
