"""Box geometry with gradients."""

from __future__ import annotations

import math

import torch
from torch import Tensor

EPSILON = 1e-7


def complete_iou(a: Tensor, b: Tensor) -> Tensor:
    """CIoU (Zheng et al., 2020) of boxes x1, y1, x2, y2 on the last axis. They broadcast."""
    a_low, a_high, b_low, b_high = a[..., :2], a[..., 2:], b[..., :2], b[..., 2:]
    a_width, a_height = (a_high - a_low + EPSILON).unbind(-1)
    b_width, b_height = (b_high - b_low + EPSILON).unbind(-1)
    width, height = (a_high.minimum(b_high) - a_low.maximum(b_low)).clamp(min=0).unbind(-1)
    shared = width * height
    iou = shared / (a_width * a_height + b_width * b_height - shared)
    diagonal = (a_high.maximum(b_high) - a_low.minimum(b_low)).square().sum(-1) + EPSILON
    apart = (a_low + a_high - b_low - b_high).square().sum(-1) / 4
    shape = 4 / math.pi**2 * (a_width.atan2(a_height) - b_width.atan2(b_height)).square()
    weight = (shape / (1 - iou + shape + EPSILON)).detach()
    result: Tensor = iou - apart / diagonal - weight * shape
    return result


def decode_boxes(bins: Tensor, anchors: Tensor) -> Tensor:
    """... x 4 x bins and ... x (x, y, stride) -> boxes in pixels."""
    if bins.shape[-1] == 1:
        # Never quite zero, where the aspect ratio has no gradient.
        distances = bins[..., 0].clamp(min=0.01)
    else:
        distances = (bins.softmax(-1) * torch.arange(bins.shape[-1], device=bins.device)).sum(-1)
    reach = distances * anchors[..., 2:]
    return torch.cat([anchors[..., :2] - reach[..., :2], anchors[..., :2] + reach[..., 2:]], -1)


def side_distances(boxes: Tensor, anchors: Tensor) -> Tensor:
    """From each anchor to its box's left, top, right and bottom, in strides."""
    points = anchors[..., :2]
    return torch.cat([points - boxes[..., :2], boxes[..., 2:] - points], -1) / anchors[..., 2:]
