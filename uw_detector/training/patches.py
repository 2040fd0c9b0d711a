"""Small pictures with soft edges, and how they are laid over a batch."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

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


def painted(colour: Array | float, alpha: Array) -> Array:
    """RGBA from a colour, or a picture, that broadcasts to H x W x 3."""
    rgba = np.empty((*alpha.shape, 4), np.float32)
    rgba[..., :3], rgba[..., 3] = colour, alpha
    return rgba.clip(0, 1, out=rgba)


def log_uniform(low: float, high: float, random: np.random.Generator) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))
