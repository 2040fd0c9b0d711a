"""Task-aligned assignment (Feng et al., 2021): which anchors learn which object.

Objects are one flat list over the batch, so one crowded crop costs the others nothing, and no
shape depends on a value, so a GPU is never waited for.
"""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor

from uw_detector.training.batches import Targets
from uw_detector.training.boxes import complete_iou, side_distances


class Assignment(NamedTuple):
    anchors: Tensor  # objects x k
    weights: Tensor  # objects x k: the class target; zero where the anchor is not this object's


@torch.no_grad()
def assign(
    logits: Tensor, boxes: Tensor, anchors: Tensor, targets: Targets, top_k: int
) -> Assignment:
    """`logits` are B x classes x A, `boxes` B x A x 4, `anchors` A x (x, y, stride)."""
    truth = targets.boxes[:, None]
    inside = side_distances(truth, anchors).amin(-1) > 0
    overlaps = complete_iou(boxes[targets.crops], truth).clamp(min=0)
    alignments = logits[targets.crops, targets.class_ids].sigmoid().sqrt() * overlaps**6
    alignment, chosen = alignments.where(inside, -1).topk(top_k)
    overlap = overlaps.gather(1, chosen).where(alignment >= 0, -1)

    # An anchor that several objects claim goes to the one it overlaps most; a tie, to the last.
    slots = targets.crops[:, None] * len(anchors) + chosen

    def is_greatest(claims: Tensor) -> Tensor:
        best = claims.new_zeros(len(logits) * len(anchors))
        return claims == best.scatter_reduce(0, slots.flatten(), claims.flatten(), "amax")[slots]

    objects = torch.arange(len(chosen), device=chosen.device)[:, None]
    won = is_greatest(objects.where(is_greatest(overlap), -1))
    alignment, overlap = alignment.where(won, 0), overlap.where(won, 0)
    scale = overlap.amax(1, keepdim=True) / (alignment.amax(1, keepdim=True) + 1e-9)
    return Assignment(chosen, alignment * scale)
