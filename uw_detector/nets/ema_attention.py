"""Efficient multi-scale attention, EMA (Ouyang et al., 2023)."""

from __future__ import annotations

from torch import Tensor, nn

from uw_detector.nets.layers import Layer

GROUPS = 8


class EMAAttention(Layer):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.width = channels // GROUPS
        self.axis_gate = nn.Conv2d(self.width, self.width, 1)
        self.norm = nn.GroupNorm(self.width, self.width)
        self.local = nn.Conv2d(self.width, self.width, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        groups = x.reshape(-1, self.width, x.shape[2], x.shape[3])
        rows = self.axis_gate(groups.mean(3, keepdim=True)).sigmoid()
        columns = self.axis_gate(groups.mean(2, keepdim=True)).sigmoid()
        gated, local = self.norm(groups * rows * columns), self.local(groups)
        # A normalised channel's spatial mean is its bias.
        gated_weights = self.norm.bias.softmax(0).reshape(1, -1, 1, 1)
        local_weights = local.mean((2, 3), keepdim=True).softmax(1)
        gate: Tensor = (gated_weights * local + local_weights * gated).sum(1, keepdim=True)
        return (groups * gate.sigmoid().to(x.dtype)).reshape(x.shape)
