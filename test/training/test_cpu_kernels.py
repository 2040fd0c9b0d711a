import copy

import pytest
import torch

from uw_detector.nets.architectures import build_network
from uw_detector.nets.layers import channels_last
from uw_detector.training.cpu_kernels import avoid_slow_kernels


@pytest.mark.parametrize("name", ["bse", "emr", "swift"])
def test_detours_change_neither_outputs_nor_gradients(name):
    torch.manual_seed(0)
    plain = channels_last(build_network(name, 2))
    detoured = copy.deepcopy(plain)
    avoid_slow_kernels(detoured)
    images, results = torch.rand(4, 3, 64, 96), []
    for network in (plain, detoured):
        outputs = torch.cat([part.flatten() for head in network(images) for part in head])
        gradients = torch.autograd.grad(outputs.square().mean(), list(network.parameters()))
        results.append((outputs, torch.cat([gradient.flatten() for gradient in gradients])))
    for wanted, found in zip(*results, strict=True):
        assert (found - wanted).norm() < 0.01 * wanted.norm()
    assert detoured.state_dict().keys() == plain.state_dict().keys()
