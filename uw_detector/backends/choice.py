"""Picks the runtime, device and file for a model."""

from __future__ import annotations

import ctypes
import logging
import platform
import re
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from numbers import Integral
from pathlib import Path
from typing import NamedTuple

from uw_detector.backends import Backend
from uw_detector.backends.cores import default_threads
from uw_detector.errors import UwDetectorError, first_line
from uw_detector.model.catalog import ONNX, ONNX_INT8, RKNN, SAFETENSORS, stated_in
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
# They have no SiLU, so ONNX Runtime runs them nearly as fast as OpenVINO, in less memory.
WHOLLY_INT8 = ("swift", "swift-lite")

log = logging.getLogger(__name__)


def open_backend(
    files: dict[str, Path],
    backend: str,
    device: str,
    precision: str,
    threads: int,
    try_out: Callable[[Backend], object],
) -> Backend:
    """The fastest way to run the model that agrees with every choice other than `auto`.

    `try_out` runs a frame: a GPU that lacks kernels, for one, shows no fault before that.
    """
    if not isinstance(threads, Integral) or not 0 <= threads <= MAX_THREADS:
        raise UwDetectorError(f"threads must be from 0 to {MAX_THREADS}, not {threads!r}")
    faults: dict[Route, Exception] = {}
    for route in _routes(files, backend, device, precision):
        runtime, target = RUNTIMES[route.backend], route.device if device == AUTO else device
        try:
            opener = getattr(import_module(f"{__package__}.{runtime.module}"), runtime.opener)
            opened: Backend = opener(
                files[route.file], target, route.precision, threads or default_threads()
            )
            try_out(opened)
        except Exception as error:  # each runtime has exception types of its own
            faults[route] = error.with_traceback(None)  # which would keep the model in memory
            continue
        for passed, fault in faults.items():
            log.warning("Passed over %s (%s, %s): %s", *passed[:3], first_line(fault))
        return opened
    raise faults[_usual(list(faults))]


def usable_backends(files: dict[str, Path], device: str, precision: str) -> list[str]:
    return list(dict.fromkeys(route.backend for route in _routes(files, AUTO, device, precision)))


def _routes(files: dict[str, Path], backend: str, device: str, precision: str) -> list[Route]:
    _check_choices(backend, device, precision)
    offered = [route for route in FASTEST_FIRST if route.file in files]
    if ONNX_INT8 in files and stated_in(files[ONNX_INT8]).get("architecture") in WHOLLY_INT8:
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
    if backend == AUTO and platform.machine().lower() not in ("x86_64", "amd64"):
        routes.sort(key=lambda route: route.backend == "openvino")
    # With none likely, opening the usual route raises the error that names what is missing.
    return [route for route in routes if _is_likely(route, device)] or [_usual(routes)]


def _usual(routes: list[Route]) -> Route:
    """The one whose fault says most about the model, and least about the computer."""
    return min(routes, key=lambda route: (route.device != "cpu", route.backend != "onnx"))


def _is_likely(route: Route, device: str) -> bool:
    """Judges without importing a runtime, which for PyTorch takes seconds."""
    if not find_spec(RUNTIMES[route.backend].library):
        return False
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
