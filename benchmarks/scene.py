"""Measures tracking, counting and positions.

python benchmarks/scene.py sweeps DATASET [--split test] [--model bse] [--every 10] [--peer]
python benchmarks/scene.py time [--peer]
python benchmarks/scene.py geometry
python benchmarks/scene.py list

--peer adds BoT-SORT from the `trackers` package. Install that in an environment of its own: it
needs NumPy 2 and another build of OpenCV.
"""

from __future__ import annotations

import argparse
import sys
import time
from collections import Counter
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from uw_detector import Detections, Detector
from uw_detector.datasets import load_dataset
from uw_detector.imaging.files import read_image
from uw_detector.scene import position
from uw_detector.scene.animals import Animals
from uw_detector.scene.lens import Lens
from uw_detector.scene.tracking import Tracker, one_box_each

sys.path.append(str(Path(__file__).parents[1] / "test"))
import rendered_seabed as rendered
from flights import Flight, lane, scattered
from sweeps import PERIOD, Identities, sweep

FRAMES_PER_SWEEP = 10
SHAPES = {"disc": 0.08, "flat urchin": 0.08, "ball urchin": 0.05}  # radii, in metres


class Peer:
    """BoT-SORT with its camera compensation, set to start a track from every detection."""

    def __init__(self) -> None:
        import supervision
        from trackers import BoTSORTTracker

        self._detections = supervision.Detections
        self._tracker = BoTSORTTracker(
            lost_track_buffer=90,
            frame_rate=1e9 / PERIOD,
            track_activation_threshold=0,
            high_conf_det_threshold=0,
            minimum_consecutive_frames=1,
        )

    def update(self, image, found, stamp):
        # It multiplies overlaps by scores, so a weak detection would never be matched.
        given = self._detections(found.boxes.copy(), confidence=np.ones(len(found)))
        given.class_id = found.class_ids.copy()
        result = self._tracker.update(given, image, stamp / 1e9)
        return Detections(result.xyxy, result.confidence, result.class_id), result.tracker_id


def sweeps(args: argparse.Namespace) -> None:
    detector = Detector(args.model, threads=args.threads)
    names = detector.class_names
    samples = load_dataset(args.dataset, args.split).in_classes(names).samples[:: args.every]
    scores: dict[str, list[Identities]] = {"ours": [], "BoT-SORT": []}
    counts = {name: Counter() for name in ("labelled", "ever found", "counted", "from labels")}
    random, frames = np.random.default_rng(0), 0
    for first in range(0, len(samples), FRAMES_PER_SWEEP):
        run = samples[first : first + FRAMES_PER_SWEEP]
        tracker, census, ours = Tracker(), Animals(), Identities()
        peer, theirs = args.peer and Peer(), Identities()
        label_tracker, label_census = Tracker(), Animals()
        for shot in sweep([read_image(it.path) for it in run], [it.truth for it in run], first):
            frames += 1
            found = Detections() if shot.blind else detector(shot.image)
            tracked = tracker.update(shot.image, found, shot.stamp)
            census.add(tracked, names)
            ours.add(shot, tracked.found, tracked.ids)
            if peer:
                theirs.add(shot, *peer.update(shot.image, one_box_each(found), shot.stamp))
            kept = shot.mostly_visible & (random.random(len(shot.truth)) > 0.2) & (not shot.blind)
            label_census.add(label_tracker.update(shot.image, shot.truth[kept], shot.stamp), names)
        animals, ever_found = ours.animals(), {animal for animal, _ in ours.pairs}
        counts["labelled"].update(names[kind] for kind in animals.values())
        counts["ever found"].update(names[animals[it]] for it in ever_found & animals.keys())
        counts["counted"] += census.counts()
        counts["from labels"] += label_census.counts()
        scores["ours"].append(ours)
        scores["BoT-SORT"] += [theirs] if peer else []
    print(f"{detector}: {frames} views of {len(samples)} {args.split} frames")
    for name, runs in scores.items():
        if runs:
            right, paired = sum(it.right for it in runs), sum(it.paired for it in runs)
            plain = 2 * right / sum(it.labels + it.detections for it in runs)
            print(f"{name}: IDF1 {right / paired:.3f} among the found, {plain:.3f} over all")
    for name, count in counts.items():
        error = count.total() / counts["labelled"].total() - 1
        print(f"{name}: {count.total()} ({error:+.1%})", {it: count[it] for it in names})


def times(args: argparse.Namespace) -> None:
    floor, random = rendered.floor(), np.random.default_rng(0)
    cases = [(640, 30), (1920, 30), (3840, 30), (1920, 300)]
    for (width, objects), make in product(cases, [Tracker, Peer] if args.peer else [Tracker]):
        if make is Peer and (width, objects) not in cases[:2]:
            continue
        scale, tracker, seconds = width / 640, make(), []
        images = [cv2.resize(floor[y : y + 360], None, fx=scale, fy=scale) for y in (0, 12)]
        corners = random.uniform((0, 12), (620, 340), (objects, 2))
        for index in range(100 if make is Tracker else 20):
            boxes = (
                np.hstack([corners, corners + 16]) - np.array([0, 12] * 2) * (index % 2)
            ) * scale
            found = Detections(boxes, np.full(objects, 0.8), np.arange(objects) % 4)
            start = time.perf_counter()
            tracker.update(images[index % 2], found, index * PERIOD)
            seconds.append(time.perf_counter() - start)
        median, high = 1000 * np.percentile(seconds[2:], (50, 95))
        print(f"{make.__name__}, {width} wide, {objects} objects: {median:.2f} ms, 95% {high:.2f}")


def long_list(args: argparse.Namespace) -> None:
    """Lanes 1 m apart over 10,000 animals, 8 to the square metre, with poses that drift."""
    flight, seconds, lengths = Flight(scattered(50, 26, 11.5)), [], []
    path = [it for n in range(27) for it in lane(n - 13, *(-1, 51)[:: (-1) ** n], 0.2)]
    for step, (x, y) in enumerate(path):
        given, rows = flight.frame(x, y, error=(2e-4 * step, 0))
        start = time.perf_counter()
        animals = flight.animals.add(*given)
        seconds.append(time.perf_counter() - start)
        lengths.append(len(flight.animals.confirmed))
        for row, animal in zip(rows, animals, strict=True):
            flight.ids[row].append(animal)
    for end in (len(path) // 10, len(path)):
        print(
            f"With {lengths[end - 1]}: {1000 * np.median(seconds[end - 400 : end]):.2f} ms a frame"
        )
    print(f"Counted {lengths[-1]} of {flight.found(2)}; {flight.with_one_id()} kept one id")


def geometry(args: argparse.Namespace) -> None:
    lenses = rendered.UNDISTORTED, rendered.PLUMB_BOB, rendered.RATIONAL, rendered.FISHEYE
    errors: dict[str, list[tuple[float, float]]] = {}
    for model, (height, tilt) in product(lenses, [(1.0, 90), (0.9, 60), (0.7, 40)]):
        scene = rendered.Rendering(height, tilt, model)
        lens, down = Lens.from_camera_info(scene.info), position.downward(tilt)
        for step, (shape, radius) in product([(0, 0), (0.2, 0.45), (-0.2, -0.4)], SHAPES.items()):
            ball, rounded = shape == "ball urchin", "urchin" in shape
            centre = scene.ahead(step) + np.array([0, 0, radius * ball])
            boxes, truth = np.array([scene.box(centre, radius, ball)]), scene.to_camera(centre)
            metres = scene.depth_with_ball(centre, radius) if ball else scene.depth
            depth = position.DepthImage(metres, 1.0)
            for source, placed in (
                ("range", position.place_by_range(boxes, lens, height, down, rounded=rounded)),
                ("depth", position.place_by_depth(boxes, lens, depth, rounded=rounded)),
            ):
                off = np.linalg.norm(placed.centres[0] - truth) / np.linalg.norm(truth)
                sizes = np.abs(placed.sizes[0] / (2 * radius) - 1)
                errors.setdefault(f"{shape} by {source}", []).append((off, sizes.max()))
    for name, rows in errors.items():
        summary = np.percentile(rows, (50, 100), axis=0).T.ravel()
        text = "position {:.1%} (worst {:.1%}), size {:.1%} (worst {:.1%})".format(*summary)
        print(f"{name}, median of {len(rows)}: {text}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    jobs = {"sweeps": sweeps, "time": times, "geometry": geometry, "list": long_list}
    parser.add_argument("job", choices=jobs)
    parser.add_argument("dataset", type=Path, nargs="?")
    parser.add_argument("--split", default="test")
    parser.add_argument("--model", default="bse")
    parser.add_argument("--threads", type=int, default=0)
    parser.add_argument("--every", type=int, default=10, help="use one labelled frame in N")
    parser.add_argument("--peer", action="store_true")
    args = parser.parse_args()
    jobs[args.job](args)


if __name__ == "__main__":
    main()
