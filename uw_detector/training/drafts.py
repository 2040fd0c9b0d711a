"""All that is random in a batch, drawn up on the processor.

A draft depends on its seed and the picker's memory alone, so a run resumes.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from torch.utils.data import Dataset

from uw_detector.imaging.letterbox import PAD_VALUE
from uw_detector.support.arrays import Array
from uw_detector.training import compression, mosaic, overlays
from uw_detector.training.frame_bank import FrameBank
from uw_detector.training.patches import Layer, Patch, packed
from uw_detector.training.picker import Picker
from uw_detector.training.props import Props, box_of, hides
from uw_detector.training.recipes import Augmentation
from uw_detector.training.water import random_dials

PROPS_PER_CROP = 2  # tries, each of objects and of decoys

Order = tuple[Sequence[int], int, int, Augmentation]  # seed, how many crops, their side, changes


class Draft(NamedTuple):
    size: int
    plan: mosaic.Plan
    labels: Array  # rows of crop, class, x1, y1, x2, y2
    unknown: Array
    props: Layer
    suspended: Layer
    dials: list[Array]
    noise_seed: int
    # Per crop, and zero where there is none: the border's grey, how much of the crop before lies
    # over it, and the compression's step.
    border: Array
    mixing: Array
    coarseness: Array
    text: Layer


class Drafts(Dataset[Draft]):
    def __init__(self, bank: FrameBank, picker: Picker, class_names: Sequence[str]) -> None:
        self._bank, self._picker, self._props = bank, picker, Props(bank, picker, class_names)

    def __getitem__(self, order: Order) -> Draft:
        seed, count, size, settings = order
        random = np.random.default_rng(seed)

        def some(share: float) -> Array:
            return random.random(count) < share

        plan = mosaic.plan(self._bank, self._picker, count, size, settings, random)
        labels, unknown = mosaic.labels(self._bank, plan, size)
        props, doubts = [], [unknown]
        for crop in np.tile(range(count), PROPS_PER_CROP).tolist():
            taken = labels[labels[:, 0] == crop, 2:]
            for patch, class_id in self._some_props(plan, crop, size, settings, random):
                whole = box_of(patch)
                box = whole.clip(0, size)
                if hides(box, taken) or not (class_id is None or mosaic.is_visible(box, whole)):
                    continue
                props.append((crop, patch))
                if class_id is None:
                    doubts += [np.r_[crop, it, box] for it in self._props.like_a_decoy]
                else:
                    labels = np.vstack([labels, np.r_[crop, class_id, box]])
        suspended = [
            (crop, overlays.suspended(size, random))
            for crop in np.flatnonzero(some(settings.suspended)).tolist()
        ]
        mixed = some(settings.mixup) & (count > 1)
        dials = random_dials(count, settings.water, settings.hot_spot, random)
        noise_seed = int(random.integers(2**63))
        border = ~some(settings.black_border) * PAD_VALUE / 255
        mixing = mixed * random.uniform(0.4, 0.6, count)
        text = [
            (crop, line)
            for crop in np.flatnonzero(some(settings.text)).tolist()
            for line in overlays.caption(size, random)
        ]
        steps = compression.FINEST_STEP, compression.COARSEST_STEP
        return Draft(
            size,
            plan,
            _with_mixup(labels, mixed),
            _with_mixup(np.vstack(doubts), mixed),
            packed(props, size),
            packed(suspended, size),
            dials,
            noise_seed,
            border,
            mixing,
            some(settings.compression) * random.uniform(*steps, count),
            packed(text, size),
        )

    def _some_props(
        self,
        plan: mosaic.Plan,
        crop: int,
        size: int,
        settings: Augmentation,
        random: np.random.Generator,
    ) -> list[tuple[Patch, int | None]]:
        """Perhaps a decoy, which has no class, and perhaps an object."""
        props = self._props
        chosen: list[tuple[Patch, int | None]] = []
        if random.random() < settings.decoys and props.decoys_teach:
            chosen.append((props.a_decoy(plan, crop, size, random), None))
        if random.random() < settings.pasted and (it := props.an_object(plan, crop, size, random)):
            chosen.append(it)
        return chosen


def _with_mixup(rows: Array, mixed: Array) -> Array:
    """Mixup lays each chosen crop's predecessor over it, with that crop's boxes."""
    again = rows.copy()
    again[:, 0] = (rows[:, 0] + 1) % len(mixed)
    return np.vstack([rows, again[mixed[again[:, 0].astype(int)]]])
