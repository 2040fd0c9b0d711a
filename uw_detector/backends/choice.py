"""Picks the runtime, device and file for a model."""

from __future__ import annotations

import os
from pathlib import Path

from uw_detector.backends import Backend
from uw_detector.catalog import ONNX


def open_backend(
    files: dict[str, Path], backend: str, device: str, precision: str, threads: int
) -> Backend:
    from uw_detector.backends.onnx_runtime import OnnxBackend

    device = "cpu" if device == "auto" else device
    return OnnxBackend(files[ONNX], device, "fp32", threads or len(os.sched_getaffinity(0)))
