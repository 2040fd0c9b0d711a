"""MASM, BSE-YOLO's multi-scale attention, and the S_C2f unit that holds it."""

from __future__ import annotations

from torch import Tensor, nn

from uw_detector.nets.layers import Layer, plain_depthwise, spatial_mean, squeeze_expand
from uw_detector.nets.yolo_blocks import bottleneck

STRIP_LENGTHS = (7, 11, 21)


class MASM(Layer):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.channel_gate = squeeze_expand(channels, channels)
        self.pixel_gate = squeeze_expand(channels, channels)
        self.local = plain_depthwise(channels, 5, 5)
        self.strips = nn.ModuleList(
            nn.Sequential(
                plain_depthwise(channels, 1, length, bias=False),
                plain_depthwise(channels, length, 1),
            )
            for length in STRIP_LENGTHS
        )
        self.mix = nn.Conv2d(channels, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        peak = x.amax((2, 3), keepdim=True)
        x = x * (self.channel_gate(spatial_mean(x)) + self.channel_gate(peak)).sigmoid()
        local = self.local(x)
        spatial = self.mix(sum((strip(local) for strip in self.strips), local))
        result: Tensor = x * self.pixel_gate(x).sigmoid() * spatial
        return result


def masm_bottleneck(channels: int) -> nn.Module:
    return nn.Sequential(*bottleneck(channels), MASM(channels))
