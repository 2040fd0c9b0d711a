"""Scores every shipped model with `uw-detector evaluate`, and rewrites models/scores.json.

python benchmarks/scores.py DATA_FOLDER [MODEL ...]
"""

from __future__ import annotations

import argparse
import json
import tempfile
from pathlib import Path

from uw_detector import cli
from uw_detector.model.catalog import SHIPPED_FOLDER, shipped_models

ALL_SIZES = ("640", "416", "256")
SETS = {
    "urpc/test": (ALL_SIZES, "urpc"),
    "ruie": (ALL_SIZES, "ruie", "--classes", "urchin", "holothurian"),
    "deep/test": (ALL_SIZES[:1], "deep"),
    "tanks": (ALL_SIZES[:1], "tanks"),
    "elsewhere/test": (ALL_SIZES[:1], "elsewhere"),
}
FIGURES = ("ap", "ap50", "ap75", "precision", "recall", "frames_with_false_alarm")


def evaluate(source: Path, *arguments: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "scores.json")
        if cli.main(["evaluate", str(source), "--json", str(result), *arguments]):
            raise SystemExit(1)
        figures = json.loads(result.read_text())
    return {name: round(figures[name], 4) for name in FIGURES if figures[name] is not None}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("models", nargs="*", default=shipped_models())
    args, file = parser.parse_args(), SHIPPED_FOLDER / "scores.json"
    data = args.data
    scores = {
        model: {
            name: {
                size: evaluate(data / folder, *options, "--model", model, "--input-size", size)
                for size in sizes
            }
            for name, (sizes, folder, *options) in SETS.items()
        }
        for model in args.models
    }
    file.write_text(json.dumps(json.loads(file.read_text()) | scores, indent=2) + "\n")


if __name__ == "__main__":
    main()
