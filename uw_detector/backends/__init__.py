"""The runtimes, one file each, behind one Protocol."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from uw_detector.arrays import Array

# ONNX Runtime reports usage to its makers unless this is set before it is first imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


@dataclass(frozen=True)
class Signature:
    """What a model file says of itself."""

    metadata: Mapping[str, str]
    input_shape: tuple[int | None, ...] = (1, None, None, 3)  # None where any size will do
    input_type: str = "uint8"


class Backend(Protocol):
    name: str
    device: str  # what really runs the model
    precision: str
    signature: Signature

    def __call__(self, tensor: Array) -> Sequence[Array]:
        """Runs the network. The outputs may be overwritten by the next call."""
