"""The processes that train together under torchrun. A lone process is a team of one."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

import torch
from torch import Tensor, distributed

from uw_detector.backends.devices import torch_device
from uw_detector.errors import UwDetectorError

ValueT = TypeVar("ValueT")
PATIENCE = timedelta(hours=2)  # the others wait while the leader validates


@dataclass(frozen=True)
class Team:
    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """The leader alone validates, reports progress and writes files."""
        return self.rank == 0

    def from_leader(self, value: ValueT) -> ValueT:
        values = [value]
        if self.size > 1:
            distributed.broadcast_object_list(values)
        return values[0]

    def from_all(self, value: ValueT) -> list[ValueT]:
        values = [value] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, value)
        return values

    def mean(self, values: Tensor) -> Tensor:
        if self.size > 1:
            distributed.all_reduce(values := values / self.size)
        return values


@contextmanager
def join_team(device_name: str) -> Iterator[Team]:
    device = torch_device(device_name)
    together = "TORCHELASTIC_RUN_ID" in os.environ
    if together and not distributed.is_available():
        raise UwDetectorError("this PyTorch has no distributed support: train without torchrun")
    if device.type == "cuda":
        if together:
            device = torch_device(f"cuda:{os.environ['LOCAL_RANK']}")
        torch.cuda.set_device(device)
    if not together:
        yield Team(device)
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=PATIENCE)
    team = Team(device, distributed.get_rank(), distributed.get_world_size())
    if not team.leads:
        logging.getLogger("uw_detector").setLevel(logging.WARNING)
    try:
        yield team
    finally:
        distributed.destroy_process_group()
