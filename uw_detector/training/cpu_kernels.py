"""Steers bfloat16 training on a CPU around the slow paths of oneDNN and PyTorch."""

from __future__ import annotations

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from uw_detector.nets.deformable import DeformableConv
from uw_detector.nets.rtra import RTRA

FAST_WIDTH = 3  # oneDNN has no fast gradient for a wider depthwise kernel, or a strided one


def avoid_slow_kernels(network: nn.Module) -> None:
    """The network computes what it did, and keeps its parameters."""
    for layer in network.modules():
        if isinstance(layer, nn.SiLU):
            layer.register_forward_hook(_pack_gradient)
        elif isinstance(layer, DeformableConv):
            layer.project.register_forward_pre_hook(_planar_gradient)
        elif isinstance(layer, RTRA):
            layer.forward = sdpa_kernel(SDPBackend.MATH)(layer.forward)  # type: ignore[method-assign]
        elif isinstance(layer, nn.Conv2d) and layer.groups > 1:
            rows, columns = layer.kernel_size
            if columns > FAST_WIDTH or layer.stride != (1, 1):
                detour = _transposed if rows == 1 else _in_float32
                layer.forward = partial(detour, layer)  # type: ignore[method-assign]


def _packed(x: Tensor) -> Tensor:
    return x.contiguous(memory_format=torch.channels_last)


def _pack_gradient(layer: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
    """A concatenation hands back slices, on which SiLU's gradient is not vectorised."""
    if output.requires_grad:
        output.register_hook(_packed)  # type: ignore[no-untyped-call]


def _planar_gradient(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
    """In the layout of the samples, which it is about to be multiplied with."""
    if inputs[0].requires_grad:
        inputs[0].register_hook(Tensor.contiguous)  # type: ignore[no-untyped-call]


def _in_float32(layer: nn.Conv2d, x: Tensor) -> Tensor:
    with torch.autocast("cpu", enabled=False):
        return nn.Conv2d.forward(layer, x.float()).to(x.dtype)


def _transposed(layer: nn.Conv2d, x: Tensor) -> Tensor:
    stride, padding = layer.stride[::-1], layer.padding[::-1]
    turned = functional.conv2d(
        _packed(x.mT), layer.weight.mT, layer.bias, stride, padding, groups=layer.groups
    )
    return _packed(turned.mT)
