"""Deformable convolution v4 (Xiong et al., 2024), in standard operators."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from uw_detector.nets.layers import Layer, depthwise

GROUPS = 4
TAPS = 9


def sample_taps(values: Tensor, x: Tensor, y: Tensor, weights: Tensor) -> Tensor:
    """Each cell's weighted sum of bilinear samples. x, y, weights: B x GROUPS x TAPS x H x W."""
    batch, channels, height, width = values.shape
    grid = torch.stack([(2 * x + 1) / width - 1, (2 * y + 1) / height - 1], dim=-1)
    samples = functional.grid_sample(
        values.contiguous().reshape(batch * GROUPS, -1, height, width).float(),
        grid.reshape(batch * GROUPS, TAPS * height, width, 2),
        align_corners=False,
    ).reshape(batch, GROUPS, -1, TAPS, height, width)
    return (samples * weights[:, :, None]).sum(3).reshape(batch, channels, height, width)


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
        dx, dy, weights = taps.reshape(batch, GROUPS, TAPS, 3, height, width).unbind(3)
        tap = torch.arange(TAPS, device=taps.device).reshape(TAPS, 1, 1)
        x = dx + (torch.arange(width, device=taps.device) + tap % 3 - 1)
        y = dy + (torch.arange(height, device=taps.device)[:, None] + tap // 3 - 1)
        sampled = sample_taps(self.value(features), x, y, weights).to(features.dtype)
        result: Tensor = self.norm(self.project(sampled))
        return result.to(features.dtype)
