"""The blocks of YOLOv8 and of YOLOv10 (Wang et al., 2024)."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from uw_detector.nets.layers import Conv, Layer, Residual, depthwise

Unit = Callable[[int], nn.Module]  # channels -> a block that keeps them
Downsampler = Callable[[int, int], nn.Module]  # input and output channels -> a stride-2 block


def strided_conv(inputs: int, outputs: int) -> nn.Module:
    return Conv(inputs, outputs, 3, 2)


def sc_down(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(Conv(inputs, outputs), depthwise(outputs, 3, 2, nn.Identity))


def bottleneck(channels: int) -> nn.Sequential:
    return nn.Sequential(Conv(channels, channels, 3), Conv(channels, channels, 3))


def residual_bottleneck(channels: int) -> nn.Module:
    return Residual(*bottleneck(channels))


def compact_inverted_block(channels: int) -> nn.Module:
    wide = 2 * channels
    return Residual(
        depthwise(channels, 3),
        Conv(channels, wide),
        RepDepthwise(wide),
        Conv(wide, channels),
        depthwise(channels, 3),
    )


class RepDepthwise(Layer):
    """Depthwise 7x7 and 3x3 side by side, which fold into one."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.large = depthwise(channels, 7, activation=nn.Identity)
        self.small: Conv | None = depthwise(channels, 3, activation=nn.Identity)

    def forward(self, x: Tensor) -> Tensor:
        return functional.silu(self.large(x) + self.small(x) if self.small else self.large(x))

    def fold(self) -> None:
        if self.small:
            large, small = self.large.conv.state_dict(), self.small.conv.state_dict()
            large["weight"] += functional.pad(small["weight"], (2, 2, 2, 2))
            large["bias"] += small["bias"]
            self.small = None


class SplitConv(Layer):
    """A 1x1 convolution whose output is used as two halves."""

    def __init__(self, inputs: int, half: int) -> None:
        super().__init__()
        # Two convolutions are the same arithmetic, and spare every runtime a copy.
        self.first, self.second = Conv(inputs, half), Conv(inputs, half)


class C2f(SplitConv):
    def __init__(self, inputs: int, outputs: int, unit: Unit, depth: int = 1) -> None:
        half = outputs // 2
        super().__init__(inputs, half)
        self.units = nn.ModuleList(unit(half) for _ in range(depth))
        self.merge = Conv((2 + depth) * half, outputs)

    def forward(self, x: Tensor) -> Tensor:
        parts = [self.first(x), self.second(x)]
        for unit in self.units:
            parts.append(unit(parts[-1]))
        return self.merge(torch.cat(parts, 1))


class SPPF(Layer):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.reduce = Conv(channels, channels // 2)
        self.merge = Conv(2 * channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        parts = [self.reduce(x)]
        for _ in range(3):
            parts.append(functional.max_pool2d(parts[-1], 5, 1, 2))
        return self.merge(torch.cat(parts, 1))


class SelfAttention(Layer):
    KEY, VALUE = 32, 64  # channels per head

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.heads = channels // self.VALUE
        self.qkv = Conv(channels, 2 * channels, activation=nn.Identity)
        self.position = depthwise(channels, 3, activation=nn.Identity)
        self.project = Conv(channels, channels, activation=nn.Identity)

    def forward(self, x: Tensor) -> Tensor:
        sizes = [self.KEY, self.KEY, self.VALUE]
        qkv = self.qkv(x).reshape(x.shape[0], self.heads, sum(sizes), -1)
        query, key, value = torch.split(qkv, sizes, dim=2)
        weights = ((query * self.KEY**-0.5).transpose(2, 3) @ key).softmax(dim=3)
        attended = (value @ weights.transpose(2, 3)).reshape(x.shape)
        return self.project(attended + self.position(value.reshape(x.shape)))


class PSA(SplitConv):
    """Self-attention on half of the channels."""

    def __init__(self, channels: int) -> None:
        half = channels // 2
        super().__init__(channels, half)
        self.attend = Residual(SelfAttention(half))
        self.feed = Residual(Conv(half, channels), Conv(channels, half, activation=nn.Identity))
        self.merge = Conv(channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        return self.merge(torch.cat([self.first(x), self.feed(self.attend(self.second(x)))], 1))
