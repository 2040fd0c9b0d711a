"""OpenVINO on the CPU, reading the same ONNX files."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from uw_detector.arrays import Array
from uw_detector.backends import Signature

# Importing OpenVINO's model converter sends a usage report. The runtime loads without it.
sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
import openvino  # noqa: E402

SHAPES_KEPT = 4
INPUT_TYPES = {"u8": "uint8", "f16": "float16"}


class OpenVinoBackend:
    name = "openvino"

    def __init__(self, path: Path, device: str, precision: str, threads: int) -> None:
        self.device, self.precision = device, precision
        core = openvino.Core()
        model = core.read_model(path)
        config = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": threads,
            # Left alone, some processors would drop to bfloat16 or float16.
            "INFERENCE_PRECISION_HINT": "f32",
            "ENABLE_CPU_PINNING": False,
        }
        self._request_for = lru_cache(SHAPES_KEPT)(partial(_compile, core, model, config))
        image, notes = model.input(0), model.get_rt_info()
        metadata = notes["framework"] if "framework" in notes else {}  # noqa: SIM401 (no dict)
        self.signature = Signature(
            {key: value.astype(str) for key, value in metadata.items()},
            tuple(side.get_length() if side.is_static else None for side in image.partial_shape),
            INPUT_TYPES.get(image.element_type.get_type_name(), "float32"),
        )

    def __call__(self, tensor: Array) -> Sequence[Array]:
        request = self._request_for(tensor.shape)
        return list(request.infer(tensor, share_inputs=True, share_outputs=True).values())


def _compile(core: Any, model: Any, config: dict[str, Any], shape: tuple[int, ...]) -> Any:
    """Code for one shape is much faster than code for any."""
    model = model.clone()
    model.reshape(list(shape))
    return core.compile_model(model, "CPU", config).create_infer_request()
