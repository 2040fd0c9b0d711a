"""Chooses the frames for a batch, and the place in each to look at."""

from __future__ import annotations

import numpy as np
import torch

from uw_detector.support.arrays import Array
from uw_detector.training.frame_bank import FrameBank

CALM_SCORE = 0.05  # what an empty frame weighs before its false alarm's score is added
FORGETTING = 0.75  # what is left of a remembered false alarm each time its frame is shown


class Picker:
    """Among a set's empty frames, those with a false alarm come up more often, centred on it."""

    def __init__(self, bank: FrameBank) -> None:
        self._bank = bank
        # Score, x, y. The processes that draft batches see it change.
        self.alarms: Array = torch.zeros(len(bank), 3).share_memory_().numpy()  # type: ignore[no-untyped-call]
        self._empty = bank.label_counts == 0
        self._even = (bank.shares / np.bincount(bank.set_ids))[bank.set_ids]
        # Within a set every class is as likely, and the sets keep their shares.
        sets = bank.set_ids[bank.label_frames]
        kinds = sets * bank.listed.shape[1] + bank.class_ids
        weights = ~bank.crowd / np.bincount(kinds, ~bank.crowd).clip(min=1)[kinds]
        totals = np.bincount(sets, weights, len(bank.shares))
        self._objects = np.cumsum(weights * (bank.shares / totals.clip(min=1e-9))[sets])

    def pick(
        self, shape: tuple[int, ...], object_centred: float, random: np.random.Generator
    ) -> tuple[Array, Array]:
        """Frames, and a point in each. No share of crops on objects crowds out the empty frames."""
        bank = self._bank
        frames = _draw(np.cumsum(self._frame_weights()), shape, random)
        labels = self.objects(shape, random)
        centred = (random.random(shape) < object_centred) & ~self._empty[frames]
        frames = np.where(centred, bank.label_frames[labels], frames)
        scores = self.alarms[frames, 0]
        alarmed = random.random(shape) * (CALM_SCORE + scores) < scores
        focus = random.random((*shape, 2)) * bank.sizes[frames]
        focus[alarmed] = self.alarms[frames[alarmed], 1:]
        focus[centred] = bank.boxes[labels[centred]].reshape(-1, 2, 2).mean(1)
        return frames, focus

    def objects(self, shape: tuple[int, ...], random: np.random.Generator) -> Array:
        """Rows of the bank's labels."""
        return _draw(self._objects, shape, random)

    def remember(self, sightings: Array) -> None:
        """Rows of frame, its highest score away from any label, and that score's x and y."""
        for frame, *alarm in sightings[self._empty[sightings[:, 0].astype(int)]]:
            known = self.alarms[int(frame)]
            known[0] *= FORGETTING
            if alarm[0] > known[0]:
                known[:] = alarm

    def _frame_weights(self) -> Array:
        sets = self._bank.set_ids[self._empty]
        hardness = CALM_SCORE + self.alarms[self._empty, 0]
        weights: Array = self._even.copy()
        weights[self._empty] *= (
            hardness * np.bincount(sets)[sets] / np.bincount(sets, hardness)[sets]
        )
        return weights


def _draw(cumulative: Array, shape: tuple[int, ...], random: np.random.Generator) -> Array:
    return np.asarray(cumulative.searchsorted(random.random(shape) * cumulative[-1], "right"))
