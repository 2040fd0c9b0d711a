"""A trained network whose outputs and feature maps a new one learns."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from uw_detector.nets.backbones import YOLO_WIDTHS
from uw_detector.nets.head import Prediction
from uw_detector.nets.layers import Pyramid, channels_last, folded
from uw_detector.nets.network import Network

HINT_GAIN = 3.0  # per map, against the labels; it falls to nothing over the run


class _Maps:
    """What the backbone and the neck gave in a network's latest pass."""

    def __init__(self, network: Network) -> None:
        self._by_part: dict[nn.Module, Pyramid] = {}
        # EMR-YOLO's attention and EDS block follow the part that other necks have too.
        neck = network.neck[0] if isinstance(network.neck, nn.Sequential) else network.neck
        for part in (network.backbone, neck):
            part.register_forward_hook(self._keep)

    def _keep(self, part: nn.Module, inputs: object, maps: Pyramid) -> None:
        self._by_part[part] = maps

    def take(self) -> list[Tensor]:
        return [x for part in list(self._by_part) for x in self._by_part.pop(part)]


class Teacher:
    """`taught` are the classes that it knows."""

    def __init__(
        self, network: Network, taught: list[int], student: Network, device: torch.device
    ) -> None:
        self._taught = taught
        self.network = channels_last(folded(network).to(device))
        self._own, self._students = _Maps(self.network), _Maps(student)

    def predict(self, images: Tensor) -> Prediction:
        return self.part_of(self.network(images, True)[0])

    def part_of(self, prediction: Prediction) -> Prediction:
        return prediction._replace(logits=prediction.logits[:, self._taught])

    def hint_loss(self, progress: float) -> Tensor | float:
        """How far the student's latest maps are from the teacher's (Romero et al., 2015)."""
        pairs = list(zip(self._students.take(), self._own.take(), strict=True))
        # Between unlike backbones, a width that agrees does so by chance.
        if any(x.shape != wanted.shape for x, wanted in pairs[: len(YOLO_WIDTHS)]):
            return 0.0
        errors = (
            functional.mse_loss(x.float(), wanted.float()) / wanted.var((0, 2, 3)).float().mean()
            for x, wanted in pairs
            if x.shape == wanted.shape
        )
        return HINT_GAIN * (1 - progress) * sum(errors)
