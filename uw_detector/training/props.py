"""Lays cut-out objects and decoys on planned crops."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from uw_detector.class_names import OTHER_NAMES, class_key
from uw_detector.support.arrays import Array
from uw_detector.training import cutouts
from uw_detector.training.frame_bank import FrameBank
from uw_detector.training.mosaic import Plan, tile_at
from uw_detector.training.patches import Patch, log_uniform, painted
from uw_detector.training.picker import Picker

# Colour may be all that tells a team's own classes apart, so only starfish lose theirs.
DRAWN_STARS = 0.6  # of the pasted objects: few real ones are sharp enough to fill a frame
RECOLOURED_STARS = 0.6
CANDIDATES = 12  # labels looked at for one that can be cut out
SMALLEST = 24  # pixels
MAX_HIDDEN = 0.2  # of a labelled object's box


class Props:
    def __init__(self, bank: FrameBank, picker: Picker, class_names: Sequence[str]) -> None:
        self._bank, self._picker, self._cutouts = bank, picker, cutouts.Cutouts(bank)
        keys = [class_key(name) for name in class_names]
        taught = set(bank.class_ids[~bank.crowd].tolist())
        self._starfish = next((it for it in taught if keys[it] == "starfish"), None)
        # A decoy is none of our animals, but it may well pass for a team's own class.
        self.like_a_decoy = [row for row, key in enumerate(keys) if key not in OTHER_NAMES]
        self.decoys_teach = len(self.like_a_decoy) < len(keys)

    def an_object(
        self, plan: Plan, crop: int, size: int, random: np.random.Generator
    ) -> tuple[Patch, int] | None:
        """The patch and its class."""
        centre = random.uniform(0.1, 0.9, 2) * size
        ground = self._ground(plan, crop, centre)
        if self._starfish is not None and random.random() < DRAWN_STARS:
            rgba = self._filled(cutouts.star(random), ground, random)
            return _at(centre, rgba, 1.2 * size, random), self._starfish
        for label in self._picker.objects((CANDIDATES,), random).tolist():
            if (cutout := self._cutouts.of(label)) is not None:
                break
        else:
            return None
        class_id = self._bank.class_ids[label]
        if class_id == self._starfish and random.random() < RECOLOURED_STARS:
            rgba = _lit(cutouts.recoloured(cutout, random), ground, random)
        else:
            rgba = painted(cutout[..., :3] * ground, cutout[..., 3])
        # Its texture counts, and blurs away if it is enlarged much.
        largest = min(size, 4 * np.ptp(self._bank.boxes[label].reshape(2, 2), axis=0).max())
        return _at(centre, rgba, largest, random), class_id

    def a_decoy(self, plan: Plan, crop: int, size: int, random: np.random.Generator) -> Patch:
        centre = random.random(2) * size
        rgba = self._filled(cutouts.decoy(random), self._ground(plan, crop, centre), random)
        return _at(centre, rgba, 0.8 * size, random)

    def _filled(self, alpha: Array, ground: Array, random: np.random.Generator) -> Array:
        """An outline, with the shading of a piece of any frame."""
        frame = self._bank.frame(int(random.integers(len(self._bank))))
        top, left = (random.random(2) * 0.75 * frame.shape[:2]).astype(int)
        texture = frame[top : top + len(alpha), left : left + len(alpha)]
        cutout = np.dstack([cv2.resize(texture, alpha.shape) + np.float32(8), alpha])
        return _lit(cutouts.recoloured(cutout, random), ground, random)

    def _ground(self, plan: Plan, crop: int, point: Array) -> Array:
        """The mean colour of the frame that a crop shows at a point, in RGB."""
        frame = plan.frames[crop, tile_at(plan.seams[crop], point)]
        return np.asarray(self._bank.frame(frame)[::48, ::48, ::-1].mean((0, 1)) / 255)


def _lit(rgba: Array, ground: Array, random: np.random.Generator) -> Array:
    """The further from the lamp, the more it takes on the water's colour and fades into it."""
    tint = (ground + 0.05) / (ground.max() + 0.05)
    light = tint ** random.uniform(0, 1) * (0.45 + ground.max() * random.uniform(0.5, 1.3))
    veil = random.uniform(0, 0.4)
    return painted(rgba[..., :3] * light * (1 - veil) + veil * ground, rgba[..., 3])


def _at(centre: Array, rgba: Array, largest: float, random: np.random.Generator) -> Patch:
    rgba = cutouts.posed(rgba, log_uniform(SMALLEST, max(largest, SMALLEST), random), random)
    return Patch(int(centre[0] - rgba.shape[1] / 2), int(centre[1] - rgba.shape[0] / 2), rgba)


def box_of(patch: Patch) -> Array:
    left, top, width, height = cv2.boundingRect((patch.rgba[..., 3] > 0.5).astype(np.uint8))
    left, top = left + patch.left, top + patch.top
    return np.array([left, top, left + width, top + height])


def hides(box: Array, others: Array) -> bool:
    shared = (np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])).clip(min=0)
    return bool((shared.prod(1) > MAX_HIDDEN * (others[:, 2:] - others[:, :2]).prod(1)).any())
