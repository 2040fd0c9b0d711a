"""Draws the README's plot of accuracy against latency.

    python benchmarks/plot.py TIMES.json DATA_FOLDER

TIMES.json is from `peers.py --json`. Our scores are those of models/scores.json, and the peer's is
measured on the trained YOLOv10n in the data folder.
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from scores import evaluate

from uw_detector.model.catalog import SHIPPED_FOLDER
from uw_detector.reporting.page import COLOURS

PLOT = Path(__file__).parents[1] / "docs" / "accuracy_latency.svg"
OURS, PEER, GREY = *COLOURS[:2], "#566372"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("times", type=Path)
    parser.add_argument("data", type=Path)
    args = parser.parse_args()
    times = json.loads(args.times.read_text())
    reference = args.data / "models" / "yolov10n-ultralytics.onnx"
    peer_score = evaluate(args.data / "urpc", "--split", "test", "--model", str(reference))["ap50"]

    figure = Figure((6.4, 3.2), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlim=(5, 250), ylim=(0.35, 0.68), axisbelow=True)
    axes.set(xlabel="1080p frame to boxes on 2 x86 cores, in ms", ylabel="AP50 on URPC test")
    axes.set_xticks(ticks := [5, 10, 20, 50, 100, 200], map(str, ticks))
    axes.minorticks_off()
    axes.grid(color="#e4e8ec")
    axes.spines[["top", "right"]].set_visible(False)

    def mark(name: str, milliseconds: list[float], score: float, colour: str) -> None:
        axes.plot(milliseconds, [score] * len(milliseconds), "o-", color=colour, linewidth=1)
        place = min(milliseconds), score
        axes.annotate(name, place, (3, 8), textcoords="offset points", color=colour)

    for model, scores in json.loads((SHIPPED_FOLDER / "scores.json").read_text()).items():
        mark(model, [times[f"{model}: auto"]], scores["urpc/test"]["640"]["ap50"], OURS)
    set_ups = [ms for name, ms in times.items() if name.startswith("yolov10n")]
    mark("YOLOv10n trained for an hour: five set-ups", set_ups, peer_score, PEER)
    fastest = min(ms for name, ms in times.items() if name.startswith("yolo26n"))
    axes.axvline(fastest, color=GREY, linestyle=":")
    axes.text(0.97 * fastest, 0.36, "YOLO26n at its fastest, unscored", color=GREY, ha="right")
    with matplotlib.rc_context({"svg.hashsalt": "uw_detector", "svg.fonttype": "none"}):
        figure.savefig(PLOT, metadata={"Date": None})


if __name__ == "__main__":
    main()
