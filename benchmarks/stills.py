"""Scores 15-megapixel stills beside the plain frames that they are made of.

python benchmarks/stills.py DATASET [--split test] [--model swift] [--stills 4]

Animals are small in a mosaic of 8x8 frames, large in a frame enlarged 8 times, and sparse where
one frame lies on a plain ground of that size.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterable
from pathlib import Path
from time import perf_counter

import cv2
import numpy as np

from uw_detector import Detections, Detector
from uw_detector.datasets import load_dataset
from uw_detector.evaluation.metrics import Scorer
from uw_detector.imaging.files import read_image

SIDE = 8
Labelled = tuple[np.ndarray, Detections]


def mosaic(frames: list[Labelled]) -> Labelled:
    height, width, _ = frames[0][0].shape
    images = np.reshape([image for image, _ in frames], (SIDE, SIDE, height, width, 3))
    labels = [
        truth.with_boxes(truth.boxes + np.tile((n % SIDE * width, n // SIDE * height), 2))
        for n, (_, truth) in enumerate(frames)
    ]
    return images.swapaxes(1, 2).reshape(SIDE * height, -1, 3), Detections.joined(labels)


def enlarged(image: np.ndarray, truth: Detections) -> Labelled:
    large = cv2.resize(image, None, fx=SIDE, fy=SIDE, interpolation=cv2.INTER_CUBIC)
    return large, truth.with_boxes(truth.boxes * SIDE)


def sparse(image: np.ndarray, truth: Detections) -> Labelled:
    ground = np.full_like(image, image.mean(axis=(0, 1))), Detections()
    return mosaic([(image, truth) if n == 3 * SIDE + 3 else ground for n in range(SIDE**2)])


def report(name: str, detector: Detector, stills: Iterable[Labelled]) -> None:
    scorer, seconds = Scorer(detector.class_names), []
    for image, truth in stills:
        start = perf_counter()
        found = detector(image)
        seconds.append(perf_counter() - start)
        scorer.add(truth, found)
    at = scorer.scores().at(detector.score_threshold)
    print(
        f"{name}: F1 {at.f1:.3f}, precision {at.precision:.3f}, recall {at.recall:.3f}, "
        f"{1000 * np.median(seconds):.0f} ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--model", default="swift")
    parser.add_argument("--threads", type=int, default=0)
    parser.add_argument("--stills", type=int, default=4, help="mosaics; ten times as many others")
    args = parser.parse_args()
    detector, count = Detector(args.model, threads=args.threads), args.stills * SIDE**2
    samples = load_dataset(args.dataset, args.split).in_classes(detector.class_names).samples
    chosen = np.random.default_rng(0).permutation(len(samples))[:count]
    frames = [(read_image(samples[row].path), samples[row].truth) for row in chosen]
    print(detector)
    report("Plain", detector, frames)
    groups = (frames[first : first + SIDE**2] for first in range(0, count, SIDE**2))
    report("Mosaics", detector, map(mosaic, groups))
    few = frames[: 10 * args.stills]
    report("Plain, those that follow", detector, few)
    report("Enlarged", detector, (enlarged(*it) for it in few))
    report("Sparse", detector, (sparse(*it) for it in few))


if __name__ == "__main__":
    main()
