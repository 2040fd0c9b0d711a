"""The blocks that are written for speed, against their definitions written plainly."""

import itertools
import math

import pytest
import torch
from torch.nn import functional

from uw_detector.nets.deformable import DeformableConv
from uw_detector.nets.ema_attention import EMAAttention
from uw_detector.nets.rtra import RTRA


@pytest.fixture(autouse=True)
def _seeded_without_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def test_ema_attention():
    block, x = EMAAttention(32), torch.randn(2, 32, 5, 7)
    block.norm.bias.normal_()
    groups = x.reshape(16, 4, 5, 7)
    gates = block.axis_gate(torch.cat([groups.mean(3), groups.mean(2)], 2)[..., None]).sigmoid()
    x1 = block.norm(groups * gates[:, :, :5] * gates[:, :, 5:].transpose(2, 3))
    x2 = block.local(groups)
    a1, a2 = (part.mean((2, 3), keepdim=True).softmax(1) for part in (x1, x2))
    expected = groups * (a1 * x2 + a2 * x1).sum(1, keepdim=True).sigmoid()
    torch.testing.assert_close(block(x), expected.reshape(x.shape))


@pytest.mark.parametrize(("height", "width"), [(1, 2), (5, 8), (14, 17)])
def test_rtra(height, width):
    block, x = RTRA(64), torch.randn(2, 64, height, width)
    rows, columns = math.ceil(height / 7), math.ceil(width / 7)
    regions = {}
    for cell, (row, column) in enumerate(itertools.product(range(height), range(width))):
        regions.setdefault((row // rows, column // columns), []).append(cell)
    regions = list(regions.values())
    attended = torch.zeros(2, height * width, 64)
    for image in range(2):
        q, k, v = (f(x)[image].flatten(1).T for f in (block.query, block.key, block.value))
        keys = torch.stack([k[cells].mean(0) for cells in regions])
        for cells in regions:
            routes = (keys @ q[cells].mean(0)).argsort(descending=True)[:4]
            seen = [cell for route in routes for cell in regions[route]]
            for head in (slice(0, 32), slice(32, 64)):
                weights = (q[cells, head] @ k[seen, head].T / math.sqrt(32)).softmax(1)
                attended[image, cells, head] = weights @ v[seen, head]
    expected = x + attended.transpose(1, 2).reshape(x.shape) + block.context(block.value(x))
    torch.testing.assert_close(block(x), expected)


def test_deformable_convolution_with_whole_offsets_is_a_shifted_convolution():
    block, x = DeformableConv(32).eval(), torch.randn(2, 32, 6, 9)
    taps = block.taps.bias.view(4, 9, 3)
    taps[..., 0], taps[..., 1], taps[..., 2] = 2, -1, torch.randn(4, 9)
    kernel = taps[..., 2].repeat_interleave(8, 0).reshape(32, 1, 3, 3)
    shifted = functional.pad(block.value(x), (-1, 3, 2, 0))
    expected = block.norm(block.project(functional.conv2d(shifted, kernel, groups=32)))
    torch.testing.assert_close(block(x), expected, atol=1e-4, rtol=0)
