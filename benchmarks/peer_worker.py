"""One contestant of peers.py, in a process and an environment of its own.

Reads a number of calls per line, and answers with their times in milliseconds as a JSON line.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path
from time import perf_counter
from typing import Any

import cv2
import numpy as np

# Neither Ultralytics nor its runtimes may reach out. OpenVINO holds back where CI is set.
OFFLINE = {
    "YOLO_OFFLINE": "true",
    "YOLO_AUTOINSTALL": "false",
    "YOLO_VERBOSE": "false",
    "ORT_DISABLE_TELEMETRY": "1",
    "CI": "true",
}


def export(folder: Path, name: str, format: str | None, size: list[int]) -> str:
    """An Ultralytics model with 4 classes. It is untrained: it finds nothing, which saves time."""
    import torch
    from ultralytics import YOLO
    from ultralytics.nn.tasks import DetectionModel

    stem = folder / f"{name}-{size[1]}x{size[0]}"
    made = Path(f"{stem}{ {None: '.pt', 'onnx': '.onnx', 'openvino': '_openvino_model'}[format] }")
    if not made.exists():
        torch.save({"model": DetectionModel(f"{name}.yaml", nc=4, verbose=False)}, f"{stem}.pt")
        if format:
            YOLO(f"{stem}.pt").export(format=format, imgsz=size)
    return str(made)


def peer(folder: str, name: str, format: str | None, size: list[int]) -> Callable[[Any], Any]:
    import torch
    from ultralytics import YOLO

    model = YOLO(export(Path(folder), name, format, size), task="detect")

    def detect(frame: Any) -> Any:
        return model.predict(frame, imgsz=size, device="cpu", verbose=False)[0].boxes

    if format is None:
        detect(np.zeros((8, 8, 3), np.uint8))
        torch.set_num_threads(len(os.sched_getaffinity(0)))  # Ultralytics leaves a core unused
    return detect


def main() -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # whatever a library prints stays out of the answers
    setup, *paths = sys.argv[1:]
    arguments = json.loads(setup)
    if "folder" in arguments:
        detect = peer(**arguments)
    else:
        from uw_detector import Detector

        detect = Detector(**arguments)
    frames = cycle(cv2.resize(cv2.imread(path), (1920, 1080)) for path in paths)
    for line in sys.stdin:
        times = []
        for frame in islice(frames, int(line)):
            start = perf_counter()
            detect(frame)
            times.append(1000 * (perf_counter() - start))
        print(json.dumps({"setup": str(detect), "ms": times}), file=answers)


if __name__ == "__main__":
    main()
