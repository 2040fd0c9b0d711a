"""Ultralytics' side of commands.py: FOLDER VIDEO CSV, or FOLDER STILL.npy ROUNDS."""

from __future__ import annotations

import csv
import sys
from pathlib import Path
from time import perf_counter

import numpy as np
from peer_worker import export
from ultralytics import YOLO

TILE, OVERLAP = 640, 0.125  # as ours


def video(folder: Path, source: str, table: str) -> None:
    size = [384, 640]
    model = YOLO(export(folder, "yolo26n", "int8", size), task="detect")
    with Path(table).open("w", newline="") as file:
        rows = csv.writer(file)
        for number, result in enumerate(model.predict(source, imgsz=size, stream=True)):
            rows.writerows([number, *box] for box in result.boxes.data.tolist())


def still(folder: Path, source: str, rounds: str) -> None:
    from sahi import AutoDetectionModel
    from sahi.predict import get_sliced_prediction

    path = export(folder, "yolo26n", "int8", [TILE, TILE])
    model = AutoDetectionModel.from_pretrained("ultralytics", path, device="cpu")
    rgb, seconds = np.ascontiguousarray(np.load(source)[..., ::-1]), []
    for _ in range(int(rounds)):
        start = perf_counter()
        get_sliced_prediction(rgb, model, TILE, TILE, OVERLAP, OVERLAP, verbose=0)
        seconds.append(perf_counter() - start)
    print(seconds)


if __name__ == "__main__":
    (still if sys.argv[2].endswith(".npy") else video)(Path(sys.argv[1]), *sys.argv[2:])
