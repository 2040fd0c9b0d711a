"""From the backbone's four maps to the head's three, mixed across scales."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from uw_detector.nets.backbones import YOLO_WIDTHS
from uw_detector.nets.layers import Conv, Layer, PerLevel, Pyramid, upsample
from uw_detector.nets.yolo_blocks import C2f, Downsampler, Unit, strided_conv


class PathAggregation(nn.Module):
    """YOLO's neck: down the pyramid and up again, joining maps by concatenation."""

    widths = (64, 128, 256)

    def __init__(
        self, unit: Unit, last_unit: Unit, downsamplers: Sequence[Downsampler], *after3: nn.Module
    ) -> None:
        super().__init__()
        self.top4 = C2f(384, 128, unit)
        self.out3 = nn.Sequential(C2f(192, 64, unit), *after3)
        self.down3 = downsamplers[0](64, 64)
        self.out4 = C2f(192, 128, unit)
        self.down4 = downsamplers[1](128, 128)
        self.out5 = C2f(384, 256, last_unit)

    def forward(self, pyramid: Pyramid) -> Pyramid:
        _, b3, b4, b5 = pyramid
        t4 = self.top4(torch.cat([upsample(b5), b4], 1))
        o3 = self.out3(torch.cat([upsample(t4), b3], 1))
        o4 = self.out4(torch.cat([self.down3(o3), t4], 1))
        return o3, o4, self.out5(torch.cat([self.down4(o4), b5], 1))


class Fuse(Layer):
    """A learned weighted mean of maps, then `layers`."""

    def __init__(self, inputs: int, *layers: nn.Module) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.ones(inputs))
        self.body = nn.Sequential(*layers)

    def forward(self, *maps: Tensor) -> Tensor:
        weights = self.weights.relu()
        shares = weights / (weights.sum() + 0.0001)
        terms = [x * shares[index] for index, x in enumerate(maps)]
        result: Tensor = self.body(sum(terms[1:], terms[0]))
        return result


class BiFPN(nn.Module):
    """BSE-YOLO's neck, after Tan et al. (2020): weighted sums, skips and a stride-4 input."""

    widths = (64, 64, 256)

    def __init__(self, unit: Unit, last_unit: Unit, *after3: nn.Module) -> None:
        super().__init__()
        self.lateral = PerLevel(Conv(width, 64) for width in YOLO_WIDTHS[1:])
        self.skip = PerLevel(Conv(width, 64) for width in YOLO_WIDTHS[1:])
        self.top4 = Fuse(2, C2f(64, 64, unit))
        self.top3 = Fuse(2, C2f(64, 64, unit))
        self.down2 = strided_conv(YOLO_WIDTHS[0], 64)
        self.out3 = Fuse(3, C2f(64, 64, unit), *after3)
        self.down3 = strided_conv(64, 64)
        self.out4 = Fuse(3, C2f(64, 64, unit))
        self.down4 = strided_conv(64, 64)
        self.out5 = Fuse(2, C2f(64, 256, last_unit))

    def forward(self, pyramid: Pyramid) -> Pyramid:
        l3, l4, l5 = self.lateral(pyramid[1:])
        k3, k4, k5 = self.skip(pyramid[1:])
        t4 = self.top4(upsample(l5), l4)
        t3 = self.top3(upsample(t4), l3)
        o3 = self.out3(self.down2(pyramid[0]), k3, t3)
        o4 = self.out4(self.down3(o3), k4, t4)
        return o3, o4, self.out5(self.down4(o4), k5)
