"""swift, our network for small boards: only layers that are fast in int8 and on an NPU."""

from __future__ import annotations

from functools import partial

from torch import nn

from uw_detector.nets.backbones import Backbone
from uw_detector.nets.head import Head
from uw_detector.nets.layers import Conv, Pyramid, Residual, depthwise, upsample
from uw_detector.nets.network import Network

_conv = partial(Conv, activation=nn.ReLU)
_linear = partial(Conv, activation=nn.Identity)


def _stage(inputs: int, width: int) -> nn.Module:
    blocks = (
        Residual(
            depthwise(width, 5, activation=nn.Identity),
            _conv(width, 2 * width),
            _linear(2 * width, width),
        )
        for _ in range(3)
    )
    return nn.Sequential(_conv(inputs, width, 3, 2), *blocks)


def _tower(inputs: int, outputs: int) -> nn.Sequential:
    width = min(inputs, 64)
    return nn.Sequential(_conv(inputs, width), nn.Conv2d(width, outputs, 1))


class TopDown(nn.Module):
    widths = (32, 64, 64)

    def __init__(self) -> None:
        super().__init__()
        self.out5 = _conv(160, 64)
        self.lateral4, self.out4 = _conv(96, 64), _conv(64, 64, 3)
        self.narrow4 = _conv(64, 32)
        self.lateral3, self.out3 = _conv(48, 32), _conv(32, 32, 3)

    def forward(self, pyramid: Pyramid) -> Pyramid:
        _, b3, b4, b5 = pyramid
        o5 = self.out5(b5)
        o4 = self.out4(self.lateral4(b4) + upsample(o5))
        return self.out3(self.lateral3(b3) + upsample(self.narrow4(o4))), o4, o5


def swift(classes: int) -> Network:
    backbone = Backbone(
        [
            # 4 x 4 patches: a stride-2 map would cost more in memory traffic than in arithmetic.
            _conv(3, 32, 4, 4),
            nn.Sequential(_conv(32, 48, 3, 2), Residual(_conv(48, 48, 3))),
            _stage(48, 96),
            _stage(96, 160),
        ]
    )
    return Network(backbone, TopDown(), Head(TopDown.widths, classes, _tower, _tower, bins=1))
