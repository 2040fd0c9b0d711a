"""The NPU of Rockchip's RK3588, through rknn-toolkit-lite2. No real board has run this yet."""

from __future__ import annotations

import json
import logging
import re
import weakref
import zlib
from base64 import b64decode, b64encode
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from uw_detector.errors import UwDetectorError
from uw_detector.model.info import STRIDES, Signature
from uw_detector.support.arrays import Array

# The signature is the file's "custom string". The Python runtime cannot query that, so it is
# marked, to be found among the file's bytes. The digit is the version of this arrangement.
MARK = "uw_detector.rknn.1="
MAX_TEXT = 1023  # the toolkit's limit


def signature_text(signature: Signature) -> str:
    packed = zlib.compress(json.dumps([signature.input_shape, dict(signature.metadata)]).encode())
    text = MARK + b64encode(packed).decode()
    if len(text) > MAX_TEXT:
        raise UwDetectorError("an RKNN file has no room for its class names: use fewer or shorter")
    return text


def read_signature(path: Path) -> Signature:
    match = re.search(re.escape(MARK.encode()) + rb"([\w+/=]+)\0", path.read_bytes())
    if not match:
        raise UwDetectorError(
            "it is damaged, or does not come from this release's `uw-detector export --format rknn`"
        )
    shape, metadata = json.loads(zlib.decompress(b64decode(match[1])))
    return Signature(metadata, tuple(shape))


class RknnBackend:
    name = "rknn"

    def __init__(self, path: Path, device: str, precision: str, threads: int) -> None:
        self.device, self.precision = device, precision
        self.signature = read_signature(path)
        self._runtime = self._start(path)

    def _start(self, path: Path) -> Any:
        from rknnlite.api import RKNNLite  # type: ignore[import-not-found]

        runtime = RKNNLite()
        # It erases the names of logging's levels, on which other libraries depend.
        for name in ("NOTSET", "DEBUG", "INFO", "WARN", "WARNING", "ERROR", "FATAL", "CRITICAL"):
            logging.addLevelName(getattr(logging, name), name)
        # The NPU's memory is freed only on request, and a node may change models mid-dive.
        weakref.finalize(self, runtime.release)
        if runtime.load_rknn(str(path)) or runtime.init_runtime():
            raise UwDetectorError(
                "the NPU did not start: it needs an RK3588, Rockchip's kernel and "
                "/usr/lib/librknnrt.so (see docs/boards.md)"
            )
        return runtime

    def __call__(self, tensor: Array) -> Sequence[Array]:
        # Rockchip's calls log a fault and return, where others would raise.
        maps = self._runtime.inference(inputs=[tensor], data_format=["nhwc"])
        if maps is None:
            raise UwDetectorError("the NPU failed on this frame: its own log says why")
        rows = [level.reshape(1, level.shape[1], -1) for level in maps]
        levels = len(STRIDES)
        return np.concatenate(rows[:levels], axis=2), np.concatenate(rows[levels:], axis=2)
