"""Deformable convolution v4 (Xiong et al., 2024), in standard operators."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from uw_detector.nets.layers import Layer, depthwise

GROUPS = 4
TAPS = 9


def sample_taps(values: Tensor, offsets: Tensor, weights: Tensor) -> Tensor:
    """Each cell's weighted sum of bilinear samples. `offsets` are N x TAPS x (x, y) x H x W."""
    rows, columns = (torch.arange(side, device=values.device) for side in values.shape[2:])
    tap = torch.arange(TAPS, device=values.device).reshape(TAPS, 1, 1)
    x, y = columns + tap % 3, rows[:, None] + tap // 3
    places = torch.stack([it.expand(TAPS, *values.shape[2:]) for it in (x, y)], 1)
    cell = 2 / (torch.stack([columns[-1:], rows[-1:]])[..., None] + 1)
    grids = offsets * cell + ((places - 0.5) * cell - 1)
    # Tap by tap, so that the samples stay in the processor's cache.
    samples = [
        functional.grid_sample(values, grid, align_corners=False) * weight
        for grid, weight in zip(
            grids.permute(0, 1, 3, 4, 2).unbind(1), weights.unbind(1), strict=True
        )
    ]
    return sum(samples[1:], samples[0])


class DeformableConv(Layer):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.value = nn.Conv2d(channels, channels, 1)
        self.context = depthwise(channels, 3)
        self.taps = nn.Conv2d(channels, GROUPS * TAPS * 3, 1)  # dx, dy and a weight for each
        self.project = nn.Conv2d(channels, channels, 1)
        self.norm = nn.GroupNorm(16, channels)
        # Starts as the identity: DCNv4's all-zero start would blank the head's input.
        start = self.taps.state_dict()
        start["weight"].zero_()
        start["bias"].zero_().view(GROUPS, TAPS, 3)[:, TAPS // 2, 2] = 1

    def forward(self, features: Tensor) -> Tensor:
        batch, _, height, width = features.shape
        # Laid out as the samples are: multiplying across two layouts is several times slower.
        taps = self.taps(self.context(features)).float().contiguous()
        offsets, weights = torch.split(taps.reshape(-1, TAPS, 3, height, width), [2, 1], 2)
        values = self.value(features).contiguous().reshape(batch * GROUPS, -1, height, width)
        sampled = sample_taps(values.float(), offsets, weights)
        sampled = sampled.reshape(features.shape).to(features.dtype)
        result: Tensor = self.norm(self.project(sampled))
        return result.to(features.dtype)
