"""A whole detector network, as trained and as deployed."""

from __future__ import annotations

import copy

import torch
from torch import Tensor, nn

from uw_detector.model.info import HEADS
from uw_detector.nets.head import Head, Prediction
from uw_detector.nets.layers import folded


class Network(nn.Module):
    """RGB in [0, 1], B x 3 x H x W -> a prediction from each head, in the order of HEADS."""

    def __init__(
        self, backbone: nn.Module, neck: nn.Module, head: Head, one_to_one: bool = False
    ) -> None:
        super().__init__()
        self.backbone, self.neck = backbone, neck
        self.heads = nn.ModuleList([head, copy.deepcopy(head)] if one_to_one else [head])

    @property
    def head_names(self) -> tuple[str, ...]:
        return HEADS[: len(self.heads)]

    def forward(self, images: Tensor, first_head_only: bool = False) -> list[Prediction]:
        pyramid = self.neck(self.backbone(images))
        detached = tuple(level.detach() for level in pyramid)
        heads = list(self.heads)[: 1 if first_head_only else None]
        return [head(detached if index else pyramid) for index, head in enumerate(heads)]


class Deployed(nn.Module):
    """A folded copy with one head. uint8 BGR, B x H x W x 3 -> a prediction."""

    def __init__(self, network: Network, head: str) -> None:
        super().__init__()
        network = folded(network)
        self.backbone, self.neck = network.backbone, network.neck
        self.head = network.heads[network.head_names.index(head)]
        # The first layer takes over the change of colour order and range.
        stem = next(self.backbone.parameters())
        stem.copy_(stem.flip(1) / 255)
        self.eval()

    def forward(self, image: Tensor) -> Prediction:
        dtype: torch.dtype = next(self.parameters()).dtype
        # In this order, since TensorRT takes uint8 only straight into a cast.
        planes = image.to(dtype).permute(0, 3, 1, 2)
        prediction: Prediction = self.head(self.neck(self.backbone(planes)))
        return prediction
