"""One step of learning, and the state that it changes."""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from torch.optim.swa_utils import get_ema_multi_avg_fn

from uw_detector.nets.layers import channels_last
from uw_detector.nets.network import Network
from uw_detector.training.batches import Batch, anchors_of
from uw_detector.training.cpu_kernels import avoid_slow_kernels
from uw_detector.training.loss import detection_loss, distillation_loss, within
from uw_detector.training.muon import Muon, mixing_weights
from uw_detector.training.recipes import Recipe, average_decay
from uw_detector.training.teacher import Teacher
from uw_detector.training.team import Team

MAX_GRADIENT_NORM = 10.0


def mixed_precision(device: torch.device) -> torch.dtype:
    """The fastest type that the hardware really has."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def _optimizers(
    network: nn.Module, recipe: Recipe, dtype: torch.dtype
) -> list[torch.optim.Optimizer]:
    mixing = mixing_weights(network) if recipe.optimizer == "muon" else []
    taken = set(mixing)
    rest = [parameter for parameter in network.parameters() if parameter not in taken]
    groups = [
        {"params": [p for p in rest if p.ndim > 1], "weight_decay": recipe.weight_decay},
        {"params": [p for p in rest if p.ndim <= 1], "weight_decay": 0.0},
    ]
    if recipe.optimizer == "sgd":
        return [torch.optim.SGD(groups, momentum=recipe.momentum, nesterov=True)]
    adamw = torch.optim.AdamW(groups, betas=(recipe.momentum, 0.999), fused=True)
    if not mixing:
        return [adamw]
    return [adamw, Muon(mixing, recipe.momentum, recipe.weight_decay, dtype == torch.bfloat16)]


def _parts_by_start(network: Network, recipe: Recipe) -> dict[float, nn.Module]:
    """By the share of the run at which they start to learn."""
    first, *late = network.heads
    if not (late and recipe.one_to_one_from):
        return {0: network}
    early = nn.ModuleList([network.backbone, network.neck, first])
    return {0: early, recipe.one_to_one_from: nn.ModuleList(late)}


def _floats(network: nn.Module) -> list[Tensor]:
    return [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]


class Learner:
    def __init__(
        self,
        network: Network,
        teacher: tuple[Network, list[int]] | None,
        recipe: Recipe,
        team: Team,
        compiled: bool,
        heads_trained: bool = False,
    ) -> None:
        device = team.device
        self._dtype = mixed_precision(device)
        self._network = channels_last(network.to(device)).train()
        self.average = copy.deepcopy(network).eval().requires_grad_(False)
        self._averaged = _floats(self.average), _floats(network)
        self._teacher = Teacher(*teacher, network, device) if teacher else None
        if compiled:
            # Part by part, so that a head which joins late does not compile the rest again.
            teachers = [self._teacher.network] if self._teacher else []
            for part in (network.backbone, network.neck, *network.heads, *teachers):
                part.compile(dynamic=False)
        elif device.type == "cpu" and self._dtype == torch.bfloat16:
            avoid_slow_kernels(network)
        parts = _parts_by_start(network, recipe)
        self._forward: nn.Module = network
        if team.size > 1:
            self._forward = DistributedDataParallel(network, find_unused_parameters=len(parts) > 1)
        self._recipe, self._heads_trained = recipe, heads_trained
        self._starts = {
            optimizer: start
            for start, part in parts.items()
            for optimizer in _optimizers(part, recipe, self._dtype)
        }
        self._optimizer_of = {
            parameter: optimizer
            for optimizer in self._starts
            for group in optimizer.param_groups
            for parameter in group["params"]
        }
        self._scaler = torch.GradScaler(device.type, enabled=self._dtype == torch.float16)
        self._total_batch = recipe.batch * team.size

    def step(self, batch: Batch, progress: float, number: int) -> tuple[Tensor, Tensor]:
        """Learns. Returns the loss's terms, and each anchor's highest score for background."""
        images, anchors = batch.images, anchors_of(batch.images.shape[-1], batch.images.device)
        first_head_only = progress < self._recipe.one_to_one_from
        if not (first_head_only or self._heads_trained):
            self._start_late_heads()
        with torch.autocast(images.device.type, self._dtype, self._dtype != torch.float32):
            predictions = self._forward(images, first_head_only)
            lesson = self._teacher.predict(images) if self._teacher else None
        logits = predictions[0].logits.detach()
        unknown = within(batch.unknown, anchors, logits.shape)
        terms = detection_loss(predictions, batch.targets, anchors, unknown)
        if self._teacher and lesson:
            terms = terms + distillation_loss(
                self._teacher.part_of(predictions[0]), lesson, anchors
            )
        loss = terms.sum() + (self._teacher.hint_loss(progress) if self._teacher else 0)
        torch.autograd.backward(self._scaler.scale(loss * self._total_batch))
        started = {optimizer: at for optimizer, at in self._starts.items() if progress >= at}
        for optimizer in started:
            self._scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(list(self._optimizer_of), MAX_GRADIENT_NORM)
        for optimizer, start in started.items():
            for group in optimizer.param_groups:
                # A late head gets the whole schedule: the run's last rates are too low to teach it.
                group["lr"] = self._recipe.rate_at((progress - start) / (1 - start))
            self._scaler.step(optimizer)
            optimizer.zero_grad()
        self._scaler.update()
        get_ema_multi_avg_fn(average_decay(number))(*self._averaged, None)  # type: ignore[no-untyped-call]
        labelled = within(batch.targets, anchors, logits.shape).any(1, keepdim=True)
        return terms.detach(), logits.float().sigmoid().masked_fill(unknown | labelled, 0).amax(1)

    def is_finite(self) -> bool:
        return bool(nn.utils.get_total_norm(self._averaged[1], torch.inf).isfinite())

    def state(self) -> dict[str, Tensor]:
        parts = {
            "network": self._network.state_dict(),
            "average": self.average.state_dict(),
            "scaler": {name: torch.tensor(v) for name, v in self._scaler.state_dict().items()},
        }
        for name, parameter in self._network.named_parameters():
            parts[f"optimizer:{name}"] = self._optimizer_of[parameter].state[parameter]
        return {f"{part}/{key}": v for part, values in parts.items() for key, v in values.items()}

    def restore(self, state: Mapping[str, Tensor]) -> None:
        parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for name, tensor in state.items():
            part, _, key = name.partition("/")
            parts[part][key] = tensor
        self._network.load_state_dict(parts["network"])
        self.average.load_state_dict(parts["average"])
        if parts["scaler"]:
            self._scaler.load_state_dict({key: v.item() for key, v in parts["scaler"].items()})
        for name, parameter in self._network.named_parameters():
            # Moments must be laid out in memory as their parameter is.
            self._optimizer_of[parameter].state[parameter] = {
                key: torch.empty_like(parameter).copy_(v) if v.ndim else v
                for key, v in parts[f"optimizer:{name}"].items()
            }
        # Loading lets the optimizer put its step counts on the device where it wants them.
        for optimizer in self._starts:
            optimizer.load_state_dict(optimizer.state_dict())

    def _start_late_heads(self) -> None:
        """A head that has not yet taken a step starts as a copy of the first."""
        parameter = next(self._network.heads[-1].parameters())
        if self._recipe.one_to_one_from and not self._optimizer_of[parameter].state[parameter]:
            for network in (self._network, self.average):
                network.heads[-1].load_state_dict(network.heads[0].state_dict())
