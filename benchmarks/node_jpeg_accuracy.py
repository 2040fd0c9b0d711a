"""What decoding a JPEG at reduced size, as the node does, costs in average precision.

Labelled frames are scored at their own size, and enlarged to 1080p, as JPEGs of quality 90.
"""

from __future__ import annotations

import argparse
from collections import defaultdict
from pathlib import Path

import cv2
from tqdm import tqdm

from uw_detector import Detections, Detector, options
from uw_detector.datasets import load_dataset
from uw_detector.evaluation.metrics import score
from uw_detector.imaging.compressed import decode_picture
from uw_detector.imaging.files import read_image


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a data set with a val split")
    parser.add_argument("--model", default=options.DEFAULT_MODEL)
    parser.add_argument("--backend", choices=options.BACKENDS, default=options.AUTO)
    parser.add_argument("--input-sizes", type=int, nargs="+", default=[640, 416, 256])
    args = parser.parse_args()
    loaded = Detector(args.model, backend=args.backend)
    detectors = [
        loaded.tuned(input_size=size, score_threshold=options.SCORING_THRESHOLD)
        for size in args.input_sizes
    ]
    samples = load_dataset(args.data, "val").in_classes(loaded.class_names).samples
    found: dict[tuple[str, int, int], list[Detections]] = defaultdict(list)
    for sample in tqdm(samples, disable=None):
        image = read_image(sample.path)
        for label, scale in (("own size", 1.0), ("1080p", 1920 / max(image.shape))):
            frame = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
            jpeg = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 90])[1]
            full = decode_picture(jpeg)
            for detector in detectors:
                reduced = decode_picture(jpeg, long_side=detector.input_size)
                for picture in (full, reduced) if reduced.reduction > 1 else ():
                    result = picture.to_source(detector(picture.image))
                    key = label, detector.input_size, picture.reduction
                    found[key].append(result.with_boxes(result.boxes / scale))
    truths = [sample.labels for sample in samples]
    for (label, size, reduction), results in found.items():
        scores = score(truths, results, loaded.class_names)
        print(
            f"{label}, input size {size}, decoded at 1/{reduction}: "
            f"AP {scores.ap:.4f}, AP50 {scores.ap50:.4f}"
        )


if __name__ == "__main__":
    main()
