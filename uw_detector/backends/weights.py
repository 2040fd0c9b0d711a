"""A network and its metadata as a safetensors file."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import safetensors
import safetensors.torch
from torch import Tensor

from uw_detector.errors import UwDetectorError, first_line
from uw_detector.model.info import ModelInfo
from uw_detector.nets.architectures import build_network
from uw_detector.nets.network import Network
from uw_detector.support.files import replacing

# Smaller tensors stay in float32: they weigh nothing, and variances need the range.
HALF_PRECISION_FROM = 2048
STEP = ":step"  # ends the name of what a tensor of bytes is to be multiplied by


def write_tensors(path: Path, tensors: Mapping[str, Tensor], metadata: dict[str, str]) -> None:
    packed = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with replacing(path) as scratch:
        scratch.write_bytes(safetensors.torch.save(packed, metadata))


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            names = file.keys()
            return {name: file.get_tensor(name) for name in names}, file.metadata() or {}
    except safetensors.SafetensorError as error:
        raise UwDetectorError(f"{path} is damaged: {first_line(error)}") from error


def save_weights(path: Path, state: Mapping[str, Tensor], info: ModelInfo) -> None:
    tensors = {
        name: it.half() if it.is_floating_point() and it.numel() >= HALF_PRECISION_FROM else it
        for name, it in state.items()
    }
    write_tensors(path, tensors, info.to_metadata())


def load_weights(path: Path) -> tuple[Network, ModelInfo]:
    tensors, metadata = read_tensors(path)
    try:
        info = ModelInfo.from_metadata(metadata)
        network = build_network(info.architecture, len(info.class_names))
        for name in [it for it in tensors if it + STEP in tensors]:
            tensors[name] = tensors[name] * tensors.pop(name + STEP)
        network.load_state_dict(tensors)
    except (UwDetectorError, RuntimeError) as error:
        raise UwDetectorError(f"{path} is not a usable model: {first_line(error)}") from error
    return network.eval(), info
