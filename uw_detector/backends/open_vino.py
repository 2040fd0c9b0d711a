"""OpenVINO on the CPU, reading the same ONNX files."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache, partial
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import Any

from uw_detector.backends import cache
from uw_detector.model.info import METADATA_KEY, Signature
from uw_detector.support.arrays import Array

# Importing OpenVINO's model converter sends a usage report. The runtime loads without it.
CONVERTER = "openvino.tools.ovc"
sys.modules.setdefault(CONVERTER, None)  # type: ignore[arg-type]
try:
    import openvino

    from uw_detector.backends.open_vino_taps import bag_taps
finally:
    if not sys.modules[CONVERTER]:
        del sys.modules[CONVERTER]

SHAPES_KEPT = 4
REWRITE = 1  # raise it when `bag_taps` changes, so that the cache is passed over
INPUT_TYPES = {"u8": "uint8", "f16": "float16"}
# One for good. Each sets a stack for signals, and two that end out of order leave a freed one.
CORE = openvino.Core()


class OpenVinoBackend:
    name = "openvino"

    def __init__(self, path: Path, device: str, precision: str, threads: int) -> None:
        self.device, self.precision = device, precision
        model = CORE.read_model(path)
        able = CORE.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        # An int8 network with SiLU still does much in float, for which bfloat16 is enough.
        mixed = precision == "int8" and any(
            layer.get_type_name() == "Sigmoid" for layer in model.get_ops()
        )
        config = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": threads,
            # Left alone, some processors would run a float model in bfloat16 or float16.
            "INFERENCE_PRECISION_HINT": "bf16" if mixed and "BF16" in able else "f32",
            "ENABLE_CPU_PINNING": False,
        }
        origin = (
            sha256(path.read_bytes()).hexdigest(),
            REWRITE,
            openvino.__version__,
            CORE.get_property("CPU", "FULL_DEVICE_NAME"),
            able,
        )
        self._request_for = lru_cache(SHAPES_KEPT)(partial(_compile, model, config, origin))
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


def _compile(model: Any, config: dict[str, Any], origin: object, shape: tuple[int, ...]) -> Any:
    """Code for one shape is much faster than code for any, but takes seconds to make."""
    # OpenVINO's own cache grows without limit, and writes in place.
    key = repr((origin, config, shape))
    if stored := cache.fetch(key):
        with suppress(RuntimeError):  # then it is compiled afresh
            return CORE.import_model(BytesIO(stored), "CPU", config).create_infer_request()
    model = model.clone()
    model.reshape(list(shape))
    if model.has_rt_info(["framework", METADATA_KEY]):
        bag_taps(model)
    compiled = CORE.compile_model(model, "CPU", config)
    compiled.export_model(stream := BytesIO())
    cache.keep(key, stream.getvalue())
    return compiled.create_infer_request()
