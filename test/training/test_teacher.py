import pytest
import torch

from uw_detector.nets.architectures import build_network
from uw_detector.training.teacher import HINT_GAIN, Teacher


def hint_loss(student, network, progress):
    teacher = Teacher(network, [0, 1], student, torch.device("cpu"))
    images = torch.rand(2, 3, 64, 64, generator=torch.Generator().manual_seed(0))
    student(images)
    teacher.predict(images)
    return teacher.hint_loss(progress)


def settled(name):
    """With batch norm's statistics from data, so that no map fades away in eval mode."""
    torch.manual_seed(0)
    network = build_network(name, 2)
    torch.optim.swa_utils.update_bn([torch.rand(8, 3, 64, 64)], network)
    return network.eval()


def test_a_copy_of_the_teacher_has_nothing_to_learn():
    assert hint_loss(settled("emr-m"), settled("emr-m"), 0) < 1e-3 * HINT_GAIN


def test_hints_reach_the_backbone_and_the_neck_but_not_the_head():
    student = settled("emr")
    hint_loss(student, settled("bse"), 0).backward()
    for part in (student.backbone, student.neck[0]):
        assert next(part.parameters()).grad.any()
    assert all(parameter.grad is None for parameter in student.heads.parameters())


def test_hints_fade_over_the_run():
    first, middle, last = (hint_loss(settled("emr-m"), settled("bse"), at) for at in (0, 0.5, 1))
    assert middle.item() == pytest.approx(first.item() / 2)
    assert last == 0 < first


def test_an_unlike_backbone_gets_no_hints():
    assert hint_loss(settled("swift"), settled("bse"), 0) == 0
