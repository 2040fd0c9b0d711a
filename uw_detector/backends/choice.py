"""Picks the runtime, device and file for a model."""

from __future__ import annotations

import ctypes
import logging
import platform
import re
from importlib import import_module
from importlib.util import find_spec
from numbers import Integral
from pathlib import Path
from typing import NamedTuple

from uw_detector.backends import Backend
from uw_detector.backends.cores import default_threads
from uw_detector.catalog import ONNX, ONNX_INT8, RKNN, SAFETENSORS
from uw_detector.errors import UwDetectorError, first_line
from uw_detector.options import AUTO, BACKENDS, MAX_THREADS, PRECISIONS


class Runtime(NamedTuple):
    library: str
    module: str
    opener: str  # takes the path, device, precision and threads


class Route(NamedTuple):
    backend: str
    device: str
    precision: str
    file: str


RUNTIMES = {
    "onnx": Runtime("onnxruntime", "onnx_runtime", "OnnxBackend"),
    "openvino": Runtime("openvino", "open_vino", "OpenVinoBackend"),
    "torch": Runtime("torch", "pytorch", "open_torch"),
    "rknn": Runtime("rknnlite", "rockchip", "RknnBackend"),
}
OPENVINO_INT8 = Route("openvino", "cpu", "int8", ONNX_INT8)
ONNX_RUNTIME_INT8 = Route("onnx", "cpu", "int8", ONNX_INT8)
FASTEST_FIRST = (
    Route("rknn", "npu", "int8", RKNN),
    Route("torch", "cuda", "fp16", SAFETENSORS),
    Route("torch", "cuda", "fp32", SAFETENSORS),
    Route("onnx", "cuda", "fp32", ONNX),
    Route("onnx", "tensorrt", "fp32", ONNX),
    OPENVINO_INT8,
    Route("openvino", "cpu", "fp32", ONNX),
    Route("onnx", "cpu", "fp32", ONNX),
    # ONNX Runtime only simulates int8 around SiLU, so for the papers' networks float is faster.
    ONNX_RUNTIME_INT8,
    Route("torch", "cpu", "fp32", SAFETENSORS),
)
# It has no SiLU, so ONNX Runtime runs it nearly as fast as OpenVINO, in less memory.
WHOLLY_INT8 = "swift.int8.onnx"


def open_backend(
    files: dict[str, Path], backend: str, device: str, precision: str, threads: int
) -> Backend:
    """The fastest way to run the model that agrees with every choice other than `auto`."""
    if not isinstance(threads, Integral) or not 0 <= threads <= MAX_THREADS:
        raise UwDetectorError(f"threads must be from 0 to {MAX_THREADS}, not {threads!r}")
    *preferred, last = _routes(files, backend, device, precision)

    def opened(route: Route) -> Backend:
        runtime = RUNTIMES[route.backend]
        opener = getattr(import_module(f"{__package__}.{runtime.module}"), runtime.opener)
        target = route.device if device == AUTO else device
        result: Backend = opener(
            files[route.file], target, route.precision, threads or default_threads()
        )
        return result

    for route in preferred:
        try:
            return opened(route)
        except UwDetectorError as error:  # an installed runtime that cannot reach the device
            logging.getLogger(__name__).warning("Trying another way: %s", first_line(error))
    return opened(last)


def usable_backends(files: dict[str, Path], device: str, precision: str) -> list[str]:
    return list(dict.fromkeys(route.backend for route in _routes(files, AUTO, device, precision)))


def _routes(files: dict[str, Path], backend: str, device: str, precision: str) -> list[Route]:
    _check_choices(backend, device, precision)
    offered = [route for route in FASTEST_FIRST if route.file in files]
    if ONNX_INT8 in files and files[ONNX_INT8].name == WHOLLY_INT8:
        offered.remove(ONNX_RUNTIME_INT8)
        offered.insert(offered.index(OPENVINO_INT8), ONNX_RUNTIME_INT8)
    routes = [
        route
        for route in offered
        if backend in (AUTO, route.backend)
        and device.partition(":")[0] in (AUTO, route.device)
        and precision in (AUTO, route.precision)
    ]
    if not routes:
        raise UwDetectorError(
            f"it cannot run as backend/device/precision {backend}/{device}/{precision}, "
            f"only as {', '.join('/'.join(route[:3]) for route in offered)}"
        )
    # With none likely, opening the usual route raises the error that names what is missing.
    usual = next((route for route in routes if route.backend == "onnx"), routes[0])
    return [route for route in routes if _is_likely(route, backend, device)] or [usual]


def _is_likely(route: Route, backend: str, device: str) -> bool:
    """Judges without importing a runtime, which for PyTorch takes seconds."""
    if not find_spec(RUNTIMES[route.backend].library):
        return False
    if route.backend == "openvino" and backend == AUTO:
        return platform.machine().lower() in ("x86_64", "amd64")
    if device != AUTO:
        return True
    # TensorRT spends minutes building an engine, so it runs only when named.
    return route.device != "tensorrt" and (route.device != "cuda" or _has_cuda_device())


def _has_cuda_device() -> bool:
    try:
        return bool(ctypes.CDLL("libcuda.so.1").cuInit(0) == 0)
    except OSError:
        return False


def _check_choices(backend: str, device: str, precision: str) -> None:
    named = (("backend", backend, BACKENDS), ("precision", precision, PRECISIONS))
    for name, value, choices in named:
        if value not in choices:
            raise UwDetectorError(f"unknown {name} {value!r}: choose from {', '.join(choices)}")
    if not re.fullmatch(r"auto|cpu|npu|(cuda|tensorrt)(:\d+)?", device):
        raise UwDetectorError(
            f"unknown device {device!r}: choose from auto, cpu, cuda[:N], tensorrt[:N], npu"
        )
