import math

import pytest
import torch
from torch.nn import functional

from uw_detector.model.native import anchor_points
from uw_detector.nets.head import Prediction
from uw_detector.training.batches import Targets
from uw_detector.training.boxes import complete_iou, decode_boxes
from uw_detector.training.loss import detection_loss, distillation_loss, within

KNOWN = torch.tensor(False)
ANCHORS = torch.from_numpy(anchor_points(64, 64))


def random_prediction(bins=16):
    return Prediction(torch.randn(2, 3, len(ANCHORS)), torch.randn(2, 4 * bins, len(ANCHORS)))


def plain_loss(prediction, targets, top_k):
    """The definition, an object and an anchor at a time."""
    bins = prediction.distances.transpose(1, 2).reshape(2, -1, 4, 16)
    boxes, claims = decode_boxes(bins, ANCHORS), {}
    objects = list(zip(targets.crops.tolist(), targets.class_ids, targets.boxes, strict=True))
    for number, (crop, class_id, box) in enumerate(objects):
        u = complete_iou(boxes[crop], box).clamp(min=0)
        t = prediction.logits[crop, class_id].sigmoid() ** 0.5 * u**6
        inside = ((ANCHORS[:, :2] > box[:2]) & (ANCHORS[:, :2] < box[2:])).all(1).nonzero()
        for anchor in sorted(inside.flatten().tolist(), key=lambda a: -t[a])[:top_k]:
            claims.setdefault((crop, anchor), []).append((u[anchor], t[anchor], number))
    winners = {place: max(rivals) for place, rivals in claims.items()}
    scores, box_loss, side_loss = torch.zeros_like(prediction.logits), 0, 0
    for (crop, anchor), (_, t, number) in winners.items():
        own = torch.tensor([claim[:2] for claim in winners.values() if claim[2] == number]).amax(0)
        _, class_id, box = objects[number]
        scores[crop, class_id, anchor] = weight = t * own[0] / (own[1] + 1e-9)
        box_loss += weight * (1 - complete_iou(boxes[crop, anchor], box))
        x, y, stride = ANCHORS[anchor]
        for side, reach in enumerate((x - box[0], y - box[1], box[2] - x, box[3] - y)):
            low, share = divmod(min(float(reach / stride), 14.99), 1)
            logs = bins[crop, anchor, side].log_softmax(0)
            side_loss -= weight * ((1 - share) * logs[int(low)] + share * logs[int(low) + 1]) / 4
    classes = (
        functional.binary_cross_entropy_with_logits(prediction.logits, scores) * scores.numel()
    )
    return torch.stack([7.5 * box_loss, 0.5 * classes, 1.5 * side_loss]) / max(scores.sum(), 1)


@pytest.mark.parametrize("seed", range(5))
def test_the_loss_of_both_heads_is_as_defined(seed):
    torch.manual_seed(seed)
    corners = torch.rand(6, 2) * 24
    boxes = torch.cat([corners, corners + 5 + torch.rand(6, 2) * 35], 1)
    targets = Targets(torch.randint(2, (6,)), torch.randint(3, (6,)), boxes)
    heads = [random_prediction(), random_prediction()]
    for head in heads:  # small boxes, so that they overlap the labels
        head.distances.view(2, 4, 16, -1).sub_(torch.arange(16.0)[:, None] * 0.7)
    expected = plain_loss(heads[0], targets, 10) + plain_loss(heads[1], targets, 1)
    torch.testing.assert_close(detection_loss(heads, targets, ANCHORS, KNOWN), expected)


@pytest.mark.parametrize("bins", [1, 16])
def test_a_batch_with_no_object_teaches_background(bins):
    nothing = Targets(torch.zeros(0).long(), torch.zeros(0).long(), torch.zeros(0, 4))
    box, classes, side = detection_loss([random_prediction(bins)], nothing, ANCHORS, KNOWN)
    assert box == side == 0 < classes


def test_an_unknown_place_is_no_background_but_an_object_in_it_is_still_learned():
    torch.manual_seed(0)
    first, second = torch.tensor([0]), torch.tensor([1])
    left_half = Targets(first, second, torch.tensor([[0.0, 0, 32, 64]]))
    target = Targets(first, second, torch.tensor([[0.0, 0, 16, 16]]))
    prediction = random_prediction(1)
    prediction.distances.fill_(1)
    logits = prediction.logits.requires_grad_()
    unknown = within(left_half, ANCHORS, logits.shape)
    detection_loss([prediction], target, ANCHORS, unknown).sum().backward()
    in_target = (ANCHORS[:, :2] < 16).all(1)
    expected = torch.ones(logits.shape, dtype=torch.bool)
    expected[0, 1] = (ANCHORS[:, 0] >= 32) | in_target
    assert torch.equal(logits.grad != 0, expected)


def test_complete_iou_of_known_boxes():
    square, wide = torch.tensor([[0.0, 0, 2, 2], [0, 0, 4, 2]])
    shape = 4 / math.pi**2 * (math.atan(2) - math.atan(1)) ** 2
    assert complete_iou(square, square) == pytest.approx(1)
    assert complete_iou(square, wide) == pytest.approx(0.5 - 1 / 20 - shape**2 / (0.5 + shape))


def test_distillation_pulls_toward_the_teacher():
    torch.manual_seed(0)
    teacher = random_prediction(1)
    teacher.distances.abs_().add_(0.1)
    same = distillation_loss(teacher, teacher, ANCHORS)
    assert same[::2].tolist() == pytest.approx([0, 0], abs=1e-4)
    assert (distillation_loss(random_prediction(1), teacher, ANCHORS) > same).all()
