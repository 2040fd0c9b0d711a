"""Makes a frame look as if other water, another lamp and another camera had taken it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from uw_detector.support.arrays import Array

MONO_SHARE = 0.03
MAX_EXPOSURE = 1.05


class Dials(NamedTuple):
    """Per crop, B x (1 or 3 channels) x 1 x 1. All zeros leaves the crop as it is."""

    blur: Tensor  # negative sharpens
    bluer: Tensor  # toward swapping green and blue
    greyer: Tensor  # negative saturates
    attenuation: Tensor  # optical depth, per channel
    slope_x: Tensor  # how the range varies across the picture
    slope_y: Tensor
    backscatter: Tensor  # log of the veil's colour over the scene's mean colour
    white_balance: Tensor  # toward a neutral mean colour
    contrast: Tensor  # log
    gain: Tensor  # log, per channel
    falloff: Tensor  # of a lamp, toward the corners
    spot: Tensor  # log of the gain in a lamp's hot spot
    spot_x: Tensor
    spot_y: Tensor
    spot_narrowness: Tensor
    gamma: Tensor  # log
    noise: Tensor


def random_dials(
    batch: int, share: float, hot_spots: float, random: np.random.Generator
) -> list[Array]:
    """Values for `Dials`, in order."""
    changed = random.random((batch, 1)) < share
    strength = changed * random.uniform(0.3, 1, (batch, 1))

    def dial(low: float, high: float, chance: float = 1, channels: int = 1) -> Array:
        values = random.uniform(low, high, (batch, channels))
        return np.asarray(values * strength * (random.random((batch, 1)) < chance))

    mono = changed & (random.random((batch, 1)) < MONO_SHARE)
    values = [
        dial(-1.2, 1.2, 0.6),
        dial(0, 1, 0.3),
        np.where(mono, 1, dial(-0.4, 0.5)),
        dial(0, 1.1, 0.5) * (1 + dial(-0.3, 0.6, channels=3) * ~mono),
        dial(-0.3, 0.3),
        dial(-0.7, 0.3),
        dial(-0.2, 0.3, channels=3) * ~mono,
        dial(0, 1, 0.3),
        dial(-0.2, 0.6, 0.6),
        dial(-0.45, 0.3) + dial(-0.25, 0.25, channels=3) * [1.8, 1, 1] * ~mono,
        dial(0, 0.7, 0.25),
        dial(0.4, 1.3, hot_spots),
        dial(-1.5, 1.5),
        dial(-1.5, 1.5),
        dial(1, 12),
        dial(-0.35, 0.35),
        dial(0, 0.03, 0.5),
    ]
    return [value.astype(np.float32)[..., None, None] for value in values]


def change_water(rgb: Tensor, dials: Dials, noise: Tensor) -> Tensor:
    """`rgb` is B x 3 x H x W in [0, 1]; `noise` is standard normal and broadcasts to it."""
    # In place wherever it can be: on a CPU, the time goes into passes over memory.
    rgb = _blurred(rgb).lerp_(rgb, 1 - dials.blur)
    same = torch.eye(3, device=rgb.device)
    mixing = same.lerp(same.flip(0).roll(1, 0), dials.bluer[:, 0])
    mixing = mixing.lerp(torch.full_like(same, 1 / 3), dials.greyer[:, 0])
    rgb = (mixing @ rgb.flatten(2)).view_as(rgb)

    x = torch.linspace(-1, 1, rgb.shape[3], device=rgb.device)
    y = torch.linspace(-1, 1, rgb.shape[2], device=rgb.device)[:, None]
    mean = rgb.mean((2, 3), keepdim=True)
    veil, contrast = mean * dials.backscatter.exp(), dials.contrast.exp()
    balanced = mean.lerp(mean.mean(1, keepdim=True), dials.white_balance)
    # The light that gets through the water, by column and by row.
    rgb.sub_(veil).mul_((-dials.attenuation * (1 + dials.slope_x * x)).exp())
    rgb.mul_((-dials.attenuation * dials.slope_y * y).exp() * contrast * dials.gain.exp())
    rgb.add_(((veil - mean) * contrast + balanced) * dials.gain.exp())
    rgb.mul_(1 - dials.falloff * (x * x + y * y) / 2)
    across = (-dials.spot_narrowness * (x - dials.spot_x).square()).exp()
    down = (-dials.spot_narrowness * (y - dials.spot_y).square()).exp()
    rgb.mul_((dials.spot.expm1() * across * down).add_(1))
    # As a camera's exposure would: an animal in a burnt-out patch could not be learned.
    rgb.div_((rgb.amax((1, 2, 3), keepdim=True) / MAX_EXPOSURE).clamp(min=1)).clamp_(1e-4, 1)
    return rgb.log_().mul_(dials.gamma.exp()).exp_().addcmul_(noise, dials.noise).clamp_(0, 1)


def _blurred(image: Tensor) -> Tensor:
    """A 3 x 3 mean, twice."""
    image = functional.pad(image, (2, 2, 2, 2), mode="replicate")
    for axis in (2, 2, 3, 3):
        first, second, third = (image.narrow(axis, at, image.shape[axis] - 2) for at in range(3))
        image = (first + second).add_(third)
    return image.div_(81)
