"""From a device's name to PyTorch's device."""

from __future__ import annotations

import torch

from uw_detector.errors import UwDetectorError
from uw_detector.options import AUTO


def torch_device(name: str) -> torch.device:
    if name == AUTO:
        name = "cuda" if torch.cuda.is_available() else "cpu"
    present = ["cpu"]
    if torch.cuda.is_available():  # the count alone includes cards that the driver cannot start
        present += ["cuda", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    if name not in present:
        raise UwDetectorError(f"PyTorch finds no device {name}: it has {', '.join(present)}")
    return torch.device("cuda:0" if name == "cuda" else name)
