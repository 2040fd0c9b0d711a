"""The block that turns YOLOv8's head into EMR-YOLO's EDSHead, after DyHead (Dai et al., 2021)."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from uw_detector.nets.deformable import DeformableConv
from uw_detector.nets.layers import Conv, Layer, PerLevel, Pyramid, spatial_mean, squeeze_expand

WIDTH = 192


class DynamicReLU(Layer):
    """The greater of two lines, whose slopes and offsets depend on the whole map."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.coefficients = squeeze_expand(channels, 4 * channels)

    def forward(self, x: Tensor) -> Tensor:
        p, q, r, s = (functional.hardsigmoid(self.coefficients(spatial_mean(x))) - 0.5).chunk(4, 1)
        return torch.maximum((1 + 2 * p) * x + q, 2 * r * x + s)


class LevelMixer(nn.Module):
    """One output level, drawn from itself and its neighbours."""

    def __init__(self, level: int, levels: int) -> None:
        super().__init__()
        self.level = level
        self.sources = range(max(level - 1, 0), min(level + 2, levels))
        self.branches = nn.ModuleList(DeformableConv(WIDTH) for _ in self.sources)
        self.gate = nn.Conv2d(WIDTH, 1, 1)
        self.activation = DynamicReLU(WIDTH)

    def forward(self, pyramid: Pyramid) -> Tensor:
        gated = []
        for source, branch in zip(self.sources, self.branches, strict=True):
            x = pyramid[source]
            x = branch(functional.max_pool2d(x, 2) if source < self.level else x)
            if source > self.level:
                x = functional.interpolate(
                    x, scale_factor=2.0, mode="bilinear", align_corners=True
                ).to(x.dtype)
            gate = ((self.gate(spatial_mean(x)) + 1) / 2).clamp(0, 1)
            gated.append(x * (gate / len(self.sources)))
        return self.activation(sum(gated[1:], gated[0]))


class EDSBlock(nn.Module):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.widths = (WIDTH,) * len(widths)
        self.project = PerLevel(Conv(width, WIDTH, 3) for width in widths)
        self.mixers = nn.ModuleList(LevelMixer(level, len(widths)) for level in range(len(widths)))

    def forward(self, pyramid: Pyramid) -> Pyramid:
        pyramid = self.project(pyramid)
        return tuple(mixer(pyramid) for mixer in self.mixers)
