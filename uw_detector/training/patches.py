"""Small pictures with soft edges, and how they are laid over a batch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch

from uw_detector.support.arrays import Array


class Patch(NamedTuple):
    left: int
    top: int
    rgba: Array  # H x W x 4 in [0, 1]

    def within(self, size: int) -> Patch:
        """The part that lies in a crop."""
        left, top = min(max(self.left, 0), size), min(max(self.top, 0), size)
        rgba = self.rgba[max(-self.top, 0) :, max(-self.left, 0) :]
        return Patch(left, top, rgba[: size - top, : size - left])


class Layer(NamedTuple):
    """The patches of a whole batch, so that one copy takes them to a GPU."""

    places: list[tuple[int, ...]]  # crop, top, left, height, width
    pixels: torch.Tensor  # P x 4 uint8. A tensor leaves its process by shared memory


def packed(patches: Sequence[tuple[int, Patch]], size: int) -> Layer:
    """Each patch comes with the number of its crop."""
    places, pixels = [], [np.empty((0, 4), np.uint8)]
    for crop, patch in patches:
        left, top, rgba = patch.within(size)
        if rgba.size:
            places.append((crop, top, left, *rgba.shape[:2]))
            pixels.append(np.reshape(cv2.convertScaleAbs(rgba, alpha=255), (-1, 4)))
    return Layer(places, torch.from_numpy(np.concatenate(pixels)))


def painted(colour: Array | float, alpha: Array) -> Array:
    """RGBA from a colour, or a picture, that broadcasts to H x W x 3."""
    rgba = np.empty((*alpha.shape, 4), np.float32)
    rgba[..., :3], rgba[..., 3] = colour, alpha
    return rgba.clip(0, 1, out=rgba)


def log_uniform(low: float, high: float, random: np.random.Generator) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))
