"""Deformable convolution v4 (Xiong et al., 2024), in standard operators."""

from __future__ import annotations

import os

import torch
from torch import Tensor, nn
from torch.nn import functional

from uw_detector.nets.layers import Layer, depthwise

GROUPS = 4
TAPS = 9


def sample_taps_grid(values: Tensor, x: Tensor, y: Tensor, weights: Tensor) -> Tensor:
    """Each cell's weighted sum of bilinear samples. x, y, weights: B x GROUPS x TAPS x H x W."""
    batch, channels, height, width = values.shape
    grid = torch.stack([(2 * x + 1) / width - 1, (2 * y + 1) / height - 1], dim=-1)
    samples = functional.grid_sample(
        values.reshape(batch * GROUPS, -1, height, width).float(),
        grid.reshape(batch * GROUPS, TAPS * height, width, 2),
        align_corners=False,
    ).reshape(batch, GROUPS, -1, TAPS, height, width)
    return (samples * weights[:, :, None]).sum(3).reshape(batch, channels, height, width)


def sample_taps_gather(values: Tensor, x: Tensor, y: Tensor, weights: Tensor) -> Tensor:
    """Each cell's weighted sum of bilinear samples. x, y, weights: B x GROUPS x TAPS x H x W."""
    batch, channels, height, width = values.shape
    x, y, weights = (part.permute(0, 3, 4, 1, 2)[..., None] for part in (x, y, weights))
    corner = torch.arange(4, device=x.device)
    column, row = x.detach().floor() + corner % 2, y.detach().floor() + corner // 2
    inside = (column >= 0) & (column < width) & (row >= 0) & (row < height)
    shares = (
        weights
        * inside
        * (
            torch.where(corner % 2 == 0, column + 1 - x, x + 1 - column)
            * torch.where(corner // 2 == 0, row + 1 - y, y + 1 - row)
        )
    )
    image = torch.arange(batch, device=x.device).reshape(-1, 1, 1, 1, 1, 1)
    group = torch.arange(GROUPS, device=x.device).reshape(-1, 1, 1)
    cell = torch.where(inside, row * width + column, 0).long()
    index = (image * (height * width) + cell) * GROUPS + group
    table = values.permute(0, 2, 3, 1).reshape(-1, channels // GROUPS).float()
    samples = table.index_select(0, index.flatten()).reshape(-1, 4 * TAPS, channels // GROUPS)
    summed = (samples * shares.reshape(-1, 4 * TAPS, 1)).sum(1)
    return summed.reshape(batch, height, width, channels).permute(0, 3, 1, 2)


sample_taps = sample_taps_gather if os.environ.get("GATHER") else sample_taps_grid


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
        taps = self.taps(self.context(features)).float()
        dx, dy, weights = taps.reshape(batch, GROUPS, TAPS, 3, height, width).unbind(3)
        tap = torch.arange(TAPS, device=taps.device).reshape(TAPS, 1, 1)
        x = dx + (torch.arange(width, device=taps.device) + tap % 3 - 1)
        y = dy + (torch.arange(height, device=taps.device)[:, None] + tap // 3 - 1)
        sampled = sample_taps(self.value(features), x, y, weights).to(features.dtype)
        result: Tensor = self.norm(self.project(sampled))
        return result.to(features.dtype)
