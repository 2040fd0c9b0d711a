"""The runtimes, one file each, behind one Protocol."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Protocol

from uw_detector.model.info import Signature
from uw_detector.support.arrays import Array

# ONNX Runtime reports usage to its makers unless this is set before it is first imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


class Backend(Protocol):
    name: str
    device: str  # what really runs the model
    precision: str
    signature: Signature

    def __call__(self, tensor: Array) -> Sequence[Array]:
        """Runs the network. The outputs may be overwritten by the next call."""
