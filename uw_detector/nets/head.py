"""From feature maps to a class logit and a box for each anchor."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from uw_detector.model.info import STRIDES
from uw_detector.nets.layers import Conv, PerLevel, Pyramid, depthwise

Tower = Callable[[int, int], nn.Sequential]  # input and output channels -> a tower
DISTANCE_BINS = 16


class Prediction(NamedTuple):
    logits: Tensor  # B x classes x anchors
    distances: Tensor  # B x (4 sides x bins) x anchors


def _dense_tower(inputs: int, width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        Conv(inputs, width, 3), Conv(width, width, 3), nn.Conv2d(width, outputs, 1)
    )


def _class_width(classes: int) -> int:
    return max(64, min(classes, 100))


def box_tower(inputs: int, outputs: int) -> nn.Sequential:
    return _dense_tower(inputs, 64, outputs)


def dense_class_tower(inputs: int, classes: int) -> nn.Sequential:
    return _dense_tower(inputs, _class_width(classes), classes)


def separable_class_tower(inputs: int, classes: int) -> nn.Sequential:
    width = _class_width(classes)
    return nn.Sequential(
        depthwise(inputs, 3),
        Conv(inputs, width),
        depthwise(width, 3),
        Conv(width, width),
        nn.Conv2d(width, classes, 1),
    )


class Head(nn.Module):
    def __init__(
        self,
        widths: Sequence[int],
        classes: int,
        class_tower: Tower,
        box_tower: Tower = box_tower,
        bins: int = DISTANCE_BINS,
    ) -> None:
        super().__init__()
        self.classes, self.boxes = PerLevel(), PerLevel()
        for width, stride in zip(widths, STRIDES, strict=True):
            classifier, regressor = class_tower(width, classes), box_tower(width, 4 * bins)
            # Starts by expecting five objects in a 640 x 640 image.
            prior = math.log(5 / classes / (640 / stride) ** 2)
            nn.init.constant_(classifier[-1].get_parameter("bias"), prior)
            nn.init.ones_(regressor[-1].get_parameter("bias"))
            self.classes.append(classifier)
            self.boxes.append(regressor)

    def forward(self, pyramid: Pyramid) -> Prediction:
        logits, distances = (
            torch.cat([level.flatten(2) for level in towers(pyramid)], 2)
            for towers in (self.classes, self.boxes)
        )
        return Prediction(logits, distances)
