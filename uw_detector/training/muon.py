"""Muon (Jordan et al., 2024): momentum made orthogonal, so that every direction learns alike."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor, nn

NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
ITERATIONS = 5
# Gives an update the size of AdamW's, so that one learning rate serves both (Liu et al., 2025).
UPDATE_SIZE = 0.2
MIN_SIDE = 16


def mixing_weights(network: nn.Module) -> list[nn.Parameter]:
    """The weights that Muon suits: not depthwise, not the first layer, not an output."""
    hidden = (m for m in network.modules() if isinstance(m, nn.Conv2d))
    return [m.get_parameter("weight") for m in hidden if min(m.weight.shape[:2]) >= MIN_SIDE]


def orthogonalised(matrices: Tensor) -> Tensor:
    """N x rows x columns, with every singular value brought near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    a, b, c = NEWTON_SCHULZ
    x: Tensor = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-7)
    for _ in range(ITERATIONS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


class Muon(torch.optim.Optimizer):
    """PyTorch's own takes no convolution, and always uses bfloat16, which most CPUs emulate."""

    def __init__(
        self, weights: Iterable[Tensor], momentum: float, weight_decay: float, bfloat16: bool
    ) -> None:
        super().__init__(weights, {"lr": 0.0, "momentum": momentum, "weight_decay": weight_decay})
        self._dtype = torch.bfloat16 if bfloat16 else torch.float32

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        rate, momentum = group["lr"], group["momentum"]
        weights = [weight for weight in group["params"] if weight.grad is not None]
        for weight in weights:
            if not self.state[weight]:
                self.state[weight]["velocity"] = torch.zeros_like(weight)
        gradients = [weight.grad for weight in weights]
        velocities = [self.state[weight]["velocity"] for weight in weights]
        torch._foreach_lerp_(velocities, gradients, 1 - momentum)
        torch._foreach_lerp_(gradients, velocities, momentum)  # Nesterov's look ahead
        torch._foreach_mul_(weights, 1 - rate * group["weight_decay"])
        by_shape = defaultdict(list)
        for weight in weights:
            by_shape[weight.shape].append(weight)
        for alike in by_shape.values():
            directions = torch.stack([weight.grad for weight in alike])
            updates = orthogonalised(directions.flatten(2).to(self._dtype)).float()
            size = UPDATE_SIZE * max(updates.shape[1:]) ** 0.5
            torch._foreach_add_(
                alike, updates.reshape(directions.shape).unbind(), alpha=-rate * size
            )
