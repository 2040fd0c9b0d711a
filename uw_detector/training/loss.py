"""The detection loss, and the loss that copies a teacher."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from uw_detector.nets.head import Prediction
from uw_detector.training.assignment import assign
from uw_detector.training.batches import Targets
from uw_detector.training.boxes import complete_iou, decode_boxes, side_distances

TERMS = ("box", "class", "side")
BOX_GAIN, CLASS_GAIN, SIDE_GAIN = 7.5, 0.5, 1.5
TOP_K = (10, 1)  # anchors per object, for the one-to-many and the one-to-one head
CERTAINLY_NOT = -100.0  # a logit that, as background, costs nothing
TEACHER_BOXES = 128  # per crop
TEACHER_GAIN = 2.0  # against the labels


def detection_loss(
    predictions: Sequence[Prediction], targets: Targets, anchors: Tensor, unknown: Tensor
) -> Tensor:
    """The TERMS, summed over the heads. Where `unknown` is set, nothing is background."""
    losses = [
        _head_loss(prediction, targets, anchors, unknown, top_k)
        for prediction, top_k in zip(predictions, TOP_K, strict=False)
    ]
    return torch.stack(losses).sum(0)


def within(boxes: Targets, anchors: Tensor, shape: torch.Size) -> Tensor:
    """B x classes x A: whether an anchor lies in a box of that crop and class."""
    inside = side_distances(boxes.boxes[:, None], anchors).amin(-1) > 0
    counts = anchors.new_zeros(shape).flatten(0, 1)
    counts.index_add_(0, boxes.crops * shape[1] + boxes.class_ids, inside.float())
    return counts.view(shape) > 0


def distillation_loss(student: Prediction, teacher: Prediction, anchors: Tensor) -> Tensor:
    """The TERMS, with the teacher's scores and boxes in place of the labels."""
    scores = teacher.logits.float().sigmoid()
    weights, chosen = scores.amax(1).topk(min(TEACHER_BOXES, len(anchors)))
    crops = torch.arange(len(scores), device=scores.device)[:, None]
    boxes = decode_boxes(_bins(teacher)[crops, chosen].float(), anchors[chosen])
    bins = _bins(student)[crops, chosen].float()
    return TEACHER_GAIN * _terms(student.logits, scores, bins, anchors[chosen], boxes, weights)


def _bins(prediction: Prediction) -> Tensor:
    """B x A x 4 x bins."""
    batch, channels, count = prediction.distances.shape
    return prediction.distances.reshape(batch, 4, channels // 4, count).permute(0, 3, 1, 2)


def _head_loss(
    prediction: Prediction, targets: Targets, anchors: Tensor, unknown: Tensor, top_k: int
) -> Tensor:
    logits, bins = prediction.logits.float(), _bins(prediction)
    boxes = decode_boxes(bins.detach().float(), anchors)
    chosen, weights = assign(logits, boxes, anchors, targets, top_k)
    crops, class_ids = targets.crops[:, None], targets.class_ids[:, None]
    slots = (crops * logits.shape[1] + class_ids) * len(anchors) + chosen
    scores = logits.new_zeros(logits.numel()).scatter_add(0, slots.flatten(), weights.flatten())
    positives = bins[crops, chosen].float()
    truth = targets.boxes[:, None]
    scores = scores.view(logits.shape)
    logits = logits.masked_fill(unknown & (scores == 0), CERTAINLY_NOT)
    return _terms(logits, scores, positives, anchors[chosen], truth, weights)


def _terms(
    logits: Tensor, scores: Tensor, bins: Tensor, anchors: Tensor, boxes: Tensor, weights: Tensor
) -> Tensor:
    """`scores` are wanted at every anchor; `boxes` at some, which count by `weights`."""
    box = (1 - complete_iou(decode_boxes(bins, anchors), boxes)) * weights
    side = _side_loss(bins, side_distances(boxes, anchors)).mean(-1) * weights
    classes = binary_cross_entropy_with_logits(logits.float(), scores, reduction="sum")
    terms = torch.stack([BOX_GAIN * box.sum(), CLASS_GAIN * classes, SIDE_GAIN * side.sum()])
    return terms / scores.sum().clamp(min=1)


def _side_loss(bins: Tensor, distances: Tensor) -> Tensor:
    """Distribution focal loss (Li et al., 2020); for a single bin, the relative error."""
    count = bins.shape[-1]
    if count == 1:
        return (bins[..., 0] - distances).abs() / distances.mean(-1, keepdim=True).clamp(min=1)
    distances = distances.clamp(0, count - 1.01)[..., None]
    wanted = (1 - (distances - torch.arange(count, device=bins.device)).abs()).clamp(min=0)
    return -(wanted * bins.log_softmax(-1)).sum(-1)
