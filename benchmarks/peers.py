"""Times our models beside Ultralytics', from a 1080p frame to boxes, in one run.

    python benchmarks/peers.py PEER_ENVIRONMENT/bin/python

The contestants take turns in short bursts, so that the machine's drift hits all alike.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from time import sleep
from typing import Any

import numpy as np
from peer_worker import OFFLINE

from uw_detector.model.catalog import shipped_models
from uw_detector.reporting.tables import Table

DATA = Path(os.environ.get("UW_DETECTOR_DATA", Path(__file__).parents[2] / "shared" / "data"))
WORKER = str(Path(__file__).with_name("peer_worker.py"))
PEER_SETUPS = {
    "PyTorch, as yolo_ros calls it": (None, [384, 640]),
    "ONNX Runtime, default 640x640": ("onnx", [640, 640]),
    "ONNX Runtime, 640x384": ("onnx", [384, 640]),
    "OpenVINO, 640x384": ("openvino", [384, 640]),
}
BURST, DISCARDED = 12, 2


def contestants(args: argparse.Namespace) -> dict[str, tuple[str, dict[str, Any]]]:
    peers = {
        f"{name}: {label}": (
            args.peer_python,
            {"folder": str(args.folder), "name": name, "format": format, "size": size},
        )
        for name in ("yolov10n", "yolo26n")
        for label, (format, size) in PEER_SETUPS.items()
    }
    ours = {
        f"{model}: {backend}": (sys.executable, {"model": model, "backend": backend})
        for model in args.model or shipped_models()
        for backend in ("auto", "onnx")
    }
    return peers | ours


def burst(worker: subprocess.Popen[str]) -> dict[str, Any]:
    assert worker.stdin
    assert worker.stdout
    sleep(0.1)  # lets the last contestant's threads come to rest
    print(BURST, file=worker.stdin, flush=True)
    return json.loads(worker.stdout.readline())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer_python", help="a Python with ultralytics, onnxruntime and openvino")
    parser.add_argument("--model", nargs="+", help="default: every shipped model")
    parser.add_argument("--folder", type=Path, default=Path("runs/peers"), help="for the exports")
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--json", type=Path, help="save the medians, for plot.py")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    frames = sorted(map(str, (DATA / "frames").glob("*.jpg")))
    with ExitStack() as stack:
        workers, labels = {}, {}
        for name, (python, setup) in contestants(args).items():
            command = [python, WORKER, json.dumps(setup), *frames]
            pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            worker = subprocess.Popen(command, text=True, env=os.environ | OFFLINE, **pipes)
            workers[name] = stack.enter_context(worker)
            described = burst(worker)["setup"]
            labels[name] = described if "model" in setup else name
        times: dict[str, list[float]] = {name: [] for name in workers}
        for _ in range(args.rounds):
            for name, worker in workers.items():
                times[name] += burst(worker)["ms"][DISCARDED:]
    medians = {name: float(np.median(values)) for name, values in times.items()}
    if args.json:
        args.json.write_text(json.dumps(medians, indent=2) + "\n")
    references = {
        "fastest peer": min(ms for name, ms in medians.items() if name.startswith("yolo")),
        "v10n ORT 640x384": medians["yolov10n: ONNX Runtime, 640x384"],
        "v10n ORT default": medians["yolov10n: ONNX Runtime, default 640x640"],
    }
    rows = [
        [labels[name], f"{ms:.1f}", *(f"{other / ms:.2f}" for other in references.values())]
        for name, ms in medians.items()
    ]
    print(Table(["set-up", "median ms", *(f"x {name}" for name in references)], rows))


if __name__ == "__main__":
    main()
