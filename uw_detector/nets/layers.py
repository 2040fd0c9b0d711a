"""Convolution with batch norm, and the folding of training-time layers for inference."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

Pyramid = tuple[Tensor, ...]  # feature maps, finest first
ModuleT = TypeVar("ModuleT", bound=nn.Module)


class Layer(nn.Module):
    """A module that returns one tensor, and may have a cheaper exact form for inference."""

    if TYPE_CHECKING:

        def __call__(self, *inputs: Tensor) -> Tensor: ...

    def fold(self) -> None:
        """Takes the cheaper form. Its own layers are folded already."""


def folded(network: ModuleT) -> ModuleT:
    """A copy for inference only, with the same outputs."""
    network = copy.deepcopy(network).eval()
    for module in reversed(list(network.modules())):
        if isinstance(module, Layer):
            module.fold()
    return network.requires_grad_(False)


def channels_last(network: ModuleT) -> ModuleT:
    """Lays the weights out as both oneDNN and cuDNN run fastest."""
    network.to(memory_format=torch.channels_last)
    return network


class Conv(Layer):
    """Convolution, batch norm, activation."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int = 1,
        stride: int = 1,
        groups: int = 1,
        activation: type[nn.Module] = nn.SiLU,
    ) -> None:
        super().__init__()
        padding = (kernel - stride + 1) // 2
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, padding, groups=groups, bias=False)
        self.norm: nn.Module = nn.BatchNorm2d(outputs, eps=0.001, momentum=0.03)
        self.activation = activation()

    def forward(self, x: Tensor) -> Tensor:
        result: Tensor = self.activation(self.norm(self.conv(x)))
        return result

    def fold(self) -> None:
        if isinstance(self.norm, nn.BatchNorm2d):
            self.conv, self.norm = fuse_conv_bn_eval(self.conv, self.norm), nn.Identity()


def depthwise(
    channels: int, kernel: int, stride: int = 1, activation: type[nn.Module] = nn.SiLU
) -> Conv:
    return Conv(channels, channels, kernel, stride, channels, activation)


def plain_depthwise(channels: int, rows: int, columns: int, bias: bool = True) -> nn.Conv2d:
    padding = (rows // 2, columns // 2)
    return nn.Conv2d(channels, channels, (rows, columns), 1, padding, groups=channels, bias=bias)


def squeeze_expand(channels: int, outputs: int) -> nn.Sequential:
    """The two-layer perceptron behind a channel gate, a quarter as wide inside."""
    hidden = channels // 4
    return nn.Sequential(nn.Conv2d(channels, hidden, 1), nn.ReLU(), nn.Conv2d(hidden, outputs, 1))


def spatial_mean(x: Tensor) -> Tensor:
    return functional.adaptive_avg_pool2d(x, 1)


def upsample(x: Tensor) -> Tensor:
    return functional.interpolate(x, scale_factor=2.0)


class Residual(Layer):
    def __init__(self, *layers: nn.Module) -> None:
        super().__init__()
        self.body = nn.Sequential(*layers)

    def forward(self, x: Tensor) -> Tensor:
        change: Tensor = self.body(x)
        return x + change


class PerLevel(nn.ModuleList):
    """Applies its first module to a pyramid's first map, and so on."""

    def forward(self, pyramid: Pyramid) -> Pyramid:
        return tuple(module(x) for module, x in zip(self, pyramid, strict=True))
