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

from uw_detector.backends.onnx_runtime import PROVIDERS, onnxruntime
from uw_detector.model.catalog import shipped_models
from uw_detector.reporting.tables import Table

DATA = Path(os.environ.get("UW_DETECTOR_DATA", Path(__file__).parents[2] / "shared" / "data"))
WORKER = str(Path(__file__).with_name("peer_worker.py"))
WIDE = [384, 640]
YOLO_ROS = {"PyTorch, as yolo_ros calls it": {"format": "pytorch", "size": WIDE}}
ONNX_RUNTIME = {"ONNX Runtime, 640x384": {"format": "onnx", "size": WIDE}}
PEER_SETUPS = {
    "cpu": {
        **YOLO_ROS,
        "ONNX Runtime, default 640x640": {"format": "onnx", "size": [640, 640]},
        **ONNX_RUNTIME,
        "OpenVINO, 640x384": {"format": "openvino", "size": WIDE},
        "OpenVINO, int8, 640x384": {"format": "int8", "size": WIDE},
    },
    "cuda": {
        **YOLO_ROS,
        "PyTorch, fp16": {"format": "pytorch", "size": WIDE, "half": True},
        **ONNX_RUNTIME,
    },
}
BURST, DISCARDED = 12, 2


def contestants(args: argparse.Namespace) -> dict[str, tuple[str, dict[str, Any]]]:
    device = {"device": args.device}
    has_provider = PROVIDERS[args.device] in onnxruntime.get_available_providers()
    peers = {
        f"{name}: {label}": (
            args.peer_python,
            {"folder": str(args.folder), "name": name, **setup, **device},
        )
        for name in ("yolov10n", "yolo26n")
        for label, setup in PEER_SETUPS[args.device].items()
        if has_provider or setup["format"] != "onnx"
    }
    ours = {
        f"{model}: {backend}": (sys.executable, {"model": model, "backend": backend, **device})
        for model in args.model or shipped_models()
        for backend in ("auto", "onnx")[: 1 + has_provider]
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
    parser.add_argument("peer_python", help="a Python with ultralytics and its runtimes")
    parser.add_argument("--device", choices=PEER_SETUPS, default="cpu")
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
    fastest = min(ms for name, ms in medians.items() if name.startswith("yolo"))
    rows = [[labels[name], f"{ms:.2f}", f"{fastest / ms:.2f}"] for name, ms in medians.items()]
    print(Table(["set-up", "median ms", "x fastest peer"], rows))


if __name__ == "__main__":
    main()
