"""From the image to feature maps at strides 4, 8, 16 and 32."""

from __future__ import annotations

from collections.abc import Sequence

from torch import Tensor, nn

from uw_detector.nets.layers import Conv, Pyramid
from uw_detector.nets.yolo_blocks import SPPF, C2f, Downsampler, residual_bottleneck

YOLO_WIDTHS = (32, 64, 128, 256)


class Backbone(nn.ModuleList):
    """Stages in a chain, each of which gives one map."""

    def forward(self, x: Tensor) -> Pyramid:
        maps = []
        for stage in self:
            x = stage(x)
            maps.append(x)
        return tuple(maps)


def yolo_backbone(downsamplers: Sequence[Downsampler], *tail: nn.Module) -> Backbone:
    """`tail` follows SPPF."""
    stages = [
        nn.Sequential(down(width // 2, width), C2f(width, width, residual_bottleneck, depth))
        for down, width, depth in zip(downsamplers, YOLO_WIDTHS, (1, 2, 2, 1), strict=True)
    ]
    stages[0].insert(0, Conv(3, YOLO_WIDTHS[0] // 2, 3, 2))
    stages[-1].extend([SPPF(YOLO_WIDTHS[-1]), *tail])
    return Backbone(stages)
