"""MBFDown, EMR-YOLO's three-branch downsampling."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

from uw_detector.nets.layers import Conv, Layer


class MBFDown(Layer):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        third = inputs // 3
        self.sizes = [third, third, inputs - 2 * third]
        self.convolved = Conv(third, outputs // 2, 3)
        self.pooled = Conv(self.sizes[2], outputs // 2 - third)

    def forward(self, x: Tensor) -> Tensor:
        first, kept, last = torch.split(functional.avg_pool2d(x, 2), self.sizes, dim=1)
        peaks = functional.max_pool2d(last, 3, 1, 1)
        return torch.cat([self.convolved(first), kept, self.pooled(peaks)], 1)
