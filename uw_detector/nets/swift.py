"""swift, our network for small boards: only layers that are fast in int8 and on an NPU."""

from __future__ import annotations

from collections.abc import Sequence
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


def _dense_blocks(width: int, count: int) -> nn.Sequential:
    return nn.Sequential(*(Residual(_conv(width, width, 3)) for _ in range(count)))


class TopDown(nn.Module):
    def __init__(self, inputs: Sequence[int], finest: int, depth: int) -> None:
        super().__init__()
        self.widths = (finest, 64, 64)
        self.out5 = _conv(inputs[2], 64)
        self.lateral4, self.out4 = _conv(inputs[1], 64), _conv(64, 64, 3)
        self.narrow4 = _conv(64, finest)
        self.lateral3, self.out3 = _conv(inputs[0], finest), _conv(finest, finest, 3)
        self.deepen3 = _dense_blocks(finest, depth)

    def forward(self, pyramid: Pyramid) -> Pyramid:
        _, b3, b4, b5 = pyramid
        o5 = self.out5(b5)
        o4 = self.out4(self.lateral4(b4) + upsample(o5))
        return self.deepen3(self.out3(self.lateral3(b3) + upsample(self.narrow4(o4)))), o4, o5


def swift(classes: int, lite: bool) -> Network:
    # Most animals are found at stride 8, so that is where the full size spends the most.
    widths, finest, depth = ((48, 96, 160), 32, 1) if lite else ((64, 128, 160), 48, 2)
    backbone = Backbone(
        [
            # 4 x 4 patches: a stride-2 map would cost more in memory traffic than in arithmetic.
            _conv(3, 32, 4, 4),
            nn.Sequential(_conv(32, widths[0], 3, 2), *_dense_blocks(widths[0], depth)),
            _stage(*widths[:2]),
            _stage(*widths[1:]),
        ]
    )
    neck = TopDown(widths, finest, depth - 1)
    return Network(backbone, neck, Head(neck.widths, classes, _tower, _tower, bins=1))
