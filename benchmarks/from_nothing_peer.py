"""Ultralytics' side of from_nothing.py: FOLDER SIZE MINUTES, in its own environment."""

from __future__ import annotations

import os
import sys
from pathlib import Path

import torch
from ultralytics import YOLO
from ultralytics.utils import YAML

# Its defaults suit hundreds of epochs: they warm up for three, and step on every fourth batch.
SHORT_RUN = {"warmup_epochs": 0.3, "batch": 16, "nbs": 16, "close_mosaic": 0, "optimizer": "AdamW"}
SHORT_RUN |= {"lr0": 0.002, "warmup_bias_lr": 0.0, "cache": "ram", "val": False, "plots": False}


def main() -> None:
    folder, size, minutes = Path(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])
    # It validates at the end whatever it is told, so it gets a single frame for that.
    (few := folder / "val.txt").write_text(f"{min((folder / 'images').iterdir())}\n")
    layout = folder / "data.yaml"
    YAML.save(layout, YAML.load(layout) | {"val": str(few)})
    model, cores = YOLO("yolov10n.yaml"), len(os.sched_getaffinity(0))
    model.add_callback("on_train_epoch_start", lambda _: torch.set_num_threads(cores))
    model.train(
        data=layout, imgsz=size, time=minutes / 60, device="cpu", project=folder, **SHORT_RUN
    )
    exported = YOLO(model.trainer.last).export(format="onnx", dynamic=True)
    Path(exported).rename(folder / "model.onnx")


if __name__ == "__main__":
    main()
