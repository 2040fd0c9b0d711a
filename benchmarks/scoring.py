"""Times the scoring of a long synthetic run, by our code or by pycocotools.

python benchmarks/scoring.py [--frames N] [--pycocotools]
"""

from __future__ import annotations

import argparse
import contextlib
import io
import resource
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from uw_detector import Detections
from uw_detector.evaluation.metrics import Scorer

CLASSES, LABELS, NEAR_EACH_LABEL, DETECTIONS = 4, 10, 4, 300


def frames(count: int) -> Iterator[tuple[Detections, Detections]]:
    rng = np.random.default_rng(0)
    for _ in range(count):
        corners = rng.uniform(0, 1000, (DETECTIONS, 2))
        boxes = np.c_[corners, corners + rng.uniform(20, 120, (DETECTIONS, 2))]
        class_ids, scores = (
            rng.integers(0, CLASSES, DETECTIONS),
            rng.uniform(0.001, 0.5, DETECTIONS),
        )
        labels = Detections(boxes[:LABELS], np.ones(LABELS), class_ids[:LABELS])
        near = np.arange(LABELS * NEAR_EACH_LABEL)
        boxes[near] = boxes[near % LABELS] + rng.uniform(-8, 8, (len(near), 4))
        class_ids[near] = class_ids[near % LABELS]
        scores[:LABELS] *= 2
        yield labels, Detections(boxes, scores, class_ids)


def ours(count: int) -> float:
    scorer = Scorer([str(index) for index in range(CLASSES)])
    for labels, found in frames(count):
        scorer.add(labels, found)
    return scorer.scores().ap


def pycocotools(count: int) -> float:
    sys.path.append(str(Path(__file__).parents[1] / "test" / "evaluation"))
    from coco_reference import pycocotools_scores

    with contextlib.redirect_stdout(io.StringIO()):
        return float(pycocotools_scores(*zip(*frames(count), strict=True), CLASSES).stats[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=20_000)
    parser.add_argument("--pycocotools", action="store_true")
    args = parser.parse_args()
    start = time.perf_counter()
    ap = (pycocotools if args.pycocotools else ours)(args.frames)
    seconds = time.perf_counter() - start
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{args.frames} frames: AP {ap:.6f} in {seconds:.1f} s, peak memory {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
