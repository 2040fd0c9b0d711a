"""Converts a model for the RK3588's NPU, and scores it in Rockchip's simulator beside the original.

Run it in the toolkit's environment (docs/boards.md). The simulator is no NPU, and gives no times.
"""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from uw_detector import Detector, options
from uw_detector.backends.cores import default_threads
from uw_detector.backends.onnx_runtime import OnnxBackend
from uw_detector.backends.rockchip import RknnBackend
from uw_detector.backends.rockchip_export import converted, wide_shape
from uw_detector.cli.export import calibration_frames
from uw_detector.evaluation.footage import Footage
from uw_detector.evaluation.runs import run_offline
from uw_detector.evaluation.summary import comparison_table
from uw_detector.model import catalog


class Simulated(RknnBackend):
    """The real backend and file, with the toolkit in the place of the board's runtime."""

    def __init__(self, path: Path, toolkit: Any) -> None:
        self._toolkit = toolkit
        super().__init__(path, "simulator", "int8", threads=1)

    def _start(self, path: Path) -> Any:
        self._toolkit.init_runtime()
        return self._toolkit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a shipped model's name, or a float ONNX file")
    parser.add_argument("data", type=Path, help="a data set; its train split sets the ranges")
    parser.add_argument("--split", default="test")
    parser.add_argument("--input-size", type=int, default=options.DEFAULT_INPUT_SIZE)
    args = parser.parse_args()
    source = catalog.find_file(args.model, catalog.ONNX)
    footage, shape = Footage(args.data, args.split), wide_shape(args.input_size)
    original = OnnxBackend(source, "cpu", "fp32", default_threads())
    # At the NPU's one shape, so that the difference is the conversion's alone.
    original.signature = replace(original.signature, input_shape=(1, *shape, 3))
    results = [run_offline(Detector.from_backend(original, "float"), footage)]
    with TemporaryDirectory() as folder:
        out = Path(folder) / f"model{catalog.RKNN}"
        with converted(
            source, out, calibration_frames([args.data], args.input_size), shape
        ) as toolkit:
            detector = Detector.from_backend(Simulated(out, toolkit), "simulated NPU")
            results.append(run_offline(detector, footage))
    print(f"{args.model} at {shape[1]}x{shape[0]}, {footage}\n{comparison_table(results)}")


if __name__ == "__main__":
    main()
