"""Ultralytics' side of training.py: FOLDER DEVICE BATCH SIZE STEPS, in its own environment."""

from __future__ import annotations

import sys
from pathlib import Path
from time import perf_counter
from typing import Any

from ultralytics import YOLO
from ultralytics.utils import YAML


def main() -> None:
    folder, device = Path(sys.argv[1]), sys.argv[2]
    batch, size, steps = map(int, sys.argv[3:])
    layout, times = folder / "data.yaml", []
    YAML.save(layout, YAML.load(layout) | {"val": "images"})

    def note_step(trainer: Any) -> None:
        trainer.loss.item()
        times.append(perf_counter())
        if len(times) == 2 * steps:
            rate = steps * batch / (times[-1] - times[steps - 1])
            print(f"Ultralytics' YOLOv10n, {device}: {rate:.1f} crops/s")
            sys.exit()

    model = YOLO("yolov10n.yaml")
    model.add_callback("on_train_batch_end", note_step)
    quiet = {"plots": False, "val": False, "save": False, "project": folder}
    model.train(data=layout, imgsz=size, batch=batch, device=device, cache="ram", **quiet)


if __name__ == "__main__":
    main()
