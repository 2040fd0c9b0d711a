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
ENDINGS = {
    "pytorch": ".pt",
    "onnx": ".onnx",
    "openvino": "_openvino_model",
    "int8": "_int8_openvino_model",
}


def export(folder: Path, name: str, format: str, size: list[int]) -> str:
    """An Ultralytics model with 4 classes. It is untrained: it finds nothing, which saves time."""
    import torch
    from ultralytics import YOLO
    from ultralytics.nn.tasks import DetectionModel

    made = folder / f"{name}-{size[1]}x{size[0]}{ENDINGS[format]}"
    if made.exists():
        pass
    elif format == "pytorch":
        torch.save({"model": DetectionModel(f"{name}.yaml", nc=4, verbose=False)}, made)
    elif format == "onnx":
        YOLO(export(folder, name, "pytorch", size)).export(format="onnx", imgsz=size)
    else:
        to_openvino(export(folder, name, "onnx", size), made, size, format == "int8")
    return str(made)


def to_openvino(source: str, folder: Path, size: list[int], int8: bool) -> None:
    """By way of ONNX, since Ultralytics' own export fails on PyTorch 2.16."""
    import nncf
    import onnx
    import openvino

    model = openvino.Core().read_model(source)
    if int8:
        samples = list(np.random.default_rng(0).random((8, 1, 3, *size), np.float32))
        model = nncf.quantize(model, nncf.Dataset(samples), preset=nncf.QuantizationPreset.MIXED)
    openvino.save_model(model, folder / "model.xml")
    notes = {it.key: it.value for it in onnx.load(source).metadata_props}
    (folder / "metadata.yaml").write_text(json.dumps(notes))


def peer(
    folder: str, name: str, format: str, size: list[int], device: str = "cpu", **more: Any
) -> Callable[[Any], Any]:
    import torch
    from ultralytics import YOLO

    model = YOLO(export(Path(folder), name, format, size), task="detect")

    def detect(frame: Any) -> Any:
        return model.predict(frame, imgsz=size, device=device, verbose=False, **more)[0].boxes.cpu()

    if (format, device) == ("pytorch", "cpu"):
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
