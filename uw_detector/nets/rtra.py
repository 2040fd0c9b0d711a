"""RTRA, EMR-YOLO's region-routed attention, after BiFormer (Zhu et al., 2023)."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from uw_detector.nets.layers import Layer, plain_depthwise

GRID = 7
REGIONS = GRID * GRID
ROUTES = 4
HEAD_WIDTH = 32
MASKED = -10000.0


def _to_regions(x: Tensor) -> Tensor:
    """B x C x H x W -> B x regions x tokens x C, zero-padded below and to the right."""
    batch, channels, height, width = x.shape
    rows, columns = (height + GRID - 1) // GRID, (width + GRID - 1) // GRID
    # Channels go last first: each of the two moves is then a fast one.
    padding = (0, 0, 0, GRID * columns - width, 0, GRID * rows - height)
    x = functional.pad(x.permute(0, 2, 3, 1), padding)
    x = x.reshape(batch, GRID, rows, GRID, columns, channels).transpose(2, 3)
    return x.reshape(batch, REGIONS, rows * columns, channels)


def _from_regions(x: Tensor, like: Tensor) -> Tensor:
    batch, channels, height, width = like.shape
    rows, columns = (height + GRID - 1) // GRID, (width + GRID - 1) // GRID
    x = x.reshape(batch, GRID, GRID, rows, columns, channels).transpose(2, 3)
    x = x.reshape(batch, GRID * rows, GRID * columns, channels)
    return x[:, :height, :width].permute(0, 3, 1, 2)


class RTRA(Layer):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.heads = channels // HEAD_WIDTH
        self.query, self.key = (
            nn.Sequential(
                nn.Conv2d(channels, channels, 1),
                plain_depthwise(channels, 3, 3),
                nn.Conv2d(channels, channels, 1),
            )
            for _ in range(2)
        )
        self.value = nn.Conv2d(channels, channels, 1)
        self.context = plain_depthwise(channels, 3, 3)
        # Starts as the identity, so that it can join a network that is already trained.
        for parameter in (*self.value.parameters(), self.context.get_parameter("bias")):
            nn.init.zeros_(parameter)

    def forward(self, x: Tensor) -> Tensor:
        values = self.value(x)
        query, key, value = (_to_regions(part) for part in (self.query(x), self.key(x), values))
        real = _to_regions(torch.ones_like(values[:1, :1]))
        routes = self._route(query, key, real)
        count = routes.shape[0] * REGIONS
        first_region = torch.arange(routes.shape[0], device=x.device)[:, None, None] * REGIONS
        routed = (routes + first_region).flatten()
        key, value = (part.flatten(0, 1).index_select(0, routed) for part in (key, value))
        query, key, value = (
            part.reshape(count, -1, self.heads, HEAD_WIDTH).transpose(1, 2)
            for part in (query, key, value)
        )
        mask = ((1 - real[0]) * MASKED).index_select(0, routes.flatten()).reshape(count, 1, 1, -1)
        attended = functional.scaled_dot_product_attention(query, key, value, mask)
        context: Tensor = self.context(values)
        return x + _from_regions(attended.transpose(1, 2), x) + context

    @staticmethod
    def _route(query: Tensor, key: Tensor, real: Tensor) -> Tensor:
        """B x regions x ROUTES: the key regions that each query region attends to."""
        pixels = real.float().sum(2)
        query, key = (part.detach().float().sum(2) / pixels.clamp(min=1) for part in (query, key))
        empty = (pixels == 0).transpose(1, 2)
        return (query @ key.transpose(1, 2)).masked_fill(empty, MASKED).topk(ROUTES).indices
