"""The learning curves, as a table and as a picture."""

from __future__ import annotations

import csv
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from uw_detector.support.files import replacing
from uw_detector.training.loss import TERMS

PANELS = {"training loss": TERMS, "validation score": ("ap50", "ap")}


def write_curves(folder: Path, rows: Sequence[dict[str, float]]) -> None:
    with replacing(folder / "curves.csv") as path, path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[-1]))
        writer.writeheader()
        writer.writerows({name: f"{value:.6g}" for name, value in row.items()} for row in rows)
    figure = Figure(figsize=(10, 4), layout="tight")
    epochs = [row["epoch"] for row in rows]
    for place, (title, columns) in enumerate(PANELS.items(), start=1):
        axes = figure.add_subplot(1, len(PANELS), place, title=title, xlabel="epoch")
        for column in columns:
            axes.plot(epochs, [row[column] for row in rows], marker=".", label=column)
        axes.grid(alpha=0.3)
        axes.legend()
    with replacing(folder / "curves.png") as path:
        figure.savefig(path)
