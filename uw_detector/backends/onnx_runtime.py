"""ONNX Runtime: the CPU anywhere, and CUDA or TensorRT where its GPU build is installed."""

from __future__ import annotations

from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

import onnxruntime

from uw_detector.backends import cache
from uw_detector.backends.cores import confined_to, cpus_for
from uw_detector.errors import UwDetectorError
from uw_detector.model.info import Signature
from uw_detector.support.arrays import Array

PROVIDERS = {
    "cpu": "CPUExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "tensorrt": "TensorrtExecutionProvider",
}
INPUT_TYPES = {"tensor(uint8)": "uint8", "tensor(float16)": "float16"}


class OnnxBackend:
    name = "onnx"

    def __init__(self, path: Path, device: str, precision: str, threads: int) -> None:
        kind, _, index = device.partition(":")
        provider = PROVIDERS[kind]
        missing = UwDetectorError(
            f"ONNX Runtime cannot use the device {device}: check the driver and install "
            "onnxruntime-gpu, or choose the device cpu"
        )
        if provider not in onnxruntime.get_available_providers():
            raise missing
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4  # faults reach us as exceptions
        # Threads spin within a frame, which is faster, and sleep between frames.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        settings: dict[str, Any] = {} if kind == "cpu" else {"device_id": int(index or 0)}
        providers = [(provider, settings)]
        if kind == "tensorrt":
            providers = [(provider, settings | _engine_cache(path)), (PROVIDERS["cuda"], settings)]
        self._cpus = cpus_for(threads)
        with confined_to(self._cpus):
            self._session = onnxruntime.InferenceSession(
                str(path), options, providers=providers, enable_fallback=False
            )
        # Up to 1.22 the keyword is ignored, and a fault in a frame would move it to the CPU.
        self._session.disable_fallback()
        # A GPU provider that fails to load is silently replaced by the CPU's.
        if self._session.get_providers()[0] != provider:
            raise missing
        image = self._session.get_inputs()[0]
        self._input_name = image.name
        self.device = device
        self.precision = precision
        self.signature = Signature(
            self._session.get_modelmeta().custom_metadata_map,
            tuple(side if isinstance(side, int) else None for side in image.shape),
            INPUT_TYPES.get(image.type, "float32"),
        )

    def __call__(self, tensor: Array) -> Sequence[Array]:
        with confined_to(self._cpus):
            outputs: list[Array] = self._session.run(None, {self._input_name: tensor})
        return outputs


def _engine_cache(path: Path) -> dict[str, Any]:
    """A folder for each model: TensorRT's own names for engines do not change with the weights."""
    folder = cache.folder(repr((sha256(path.read_bytes()).hexdigest(), onnxruntime.__version__)))
    return {"trt_engine_cache_enable": True, "trt_engine_cache_path": str(folder)} if folder else {}
