"""Choose the frames of some dives that are most worth labelling, and pre-label them."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from uw_detector import options
from uw_detector.cli import _detector
from uw_detector.cli._numbers import positive
from uw_detector.errors import UwDetectorError

if TYPE_CHECKING:
    from uw_detector.detections import Detections
    from uw_detector.detector import Detector
    from uw_detector.support.arrays import Image

    Labeller = tuple[Sequence[str], Callable[[Image], Detections]]

DEFAULT_FINDER = "google/owlv2-base-patch16-ensemble"
CANDIDATES = 6  # for each frame that is wanted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("sources", nargs="+", metavar="SOURCE", help="bags, videos or folders of images")
    add("--topic", help="the bags' image topic, if they have several")
    add("--frames", type=positive(int), default=60, metavar="N", help="default: %(default)s")
    add("--out", type=Path, required=True, metavar="FOLDER", help="new, or one to add to")
    add("--model", help=f"{_detector.MODEL_HELP}; with --find, it labels only if named")
    add("--find", metavar="NAMES", help='other things to label, such as "fish, crab"')
    add("--find-model", default=DEFAULT_FINDER, help="a name or a folder (default: %(default)s)")
    _detector.add_threshold_argument(parser)
    _detector.add_runtime_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from uw_detector.class_names import united
    from uw_detector.datasets.dataset import class_mapping, renumbered
    from uw_detector.datasets.yolo_writer import write_class_lists, write_labelled
    from uw_detector.detections import Detections
    from uw_detector.imaging.files import read_image
    from uw_detector.labelling.candidates import candidates_of
    from uw_detector.labelling.choice import choose, look_at
    from uw_detector.recordings import open_recording, progress
    from uw_detector.recordings.destinations import filling

    recordings = [open_recording(source, args.topic) for source in args.sources]
    for recording in recordings:
        if recording.live:
            raise UwDetectorError(f"{recording.path} has no end: record it first")
        if args.out.resolve().is_relative_to(recording.path.resolve()):
            raise UwDetectorError(f"{args.out} is part of the input: choose another name")
    known, images = _folder_so_far(args.out)
    changes = _detector.suited_to(recordings[0], args) | {
        "model": args.model or options.DEFAULT_MODEL
    }
    draws = args.model or args.find is None
    detector = _detector.open_detector(args, **changes) if draws else None
    labellers = _labellers(args, detector)
    names = united(known, *(names for names, _ in labellers))

    with filling(args.out) as folder:
        write_class_lists(folder, names)
        (scratch := folder.with_name(".candidates")).mkdir()
        total = sum(it.length or 1 for it in recordings)
        pool = [
            candidate
            for it in recordings
            for wanted in [max(CANDIDATES * args.frames * (it.length or 1) // total, CANDIDATES)]
            for candidate in candidates_of(it, wanted, detector, scratch)
            if not (args.out / "images" / candidate.file.name).exists()
        ]
        earlier = [look_at(read_image(it)) for it in images]
        looks, doubts = [it.look for it in pool], [it.doubt for it in pool]
        rows = choose(looks, doubts, args.frames, earlier) if pool else []
        if not rows:
            raise UwDetectorError(f"every frame is blank, or like one that {args.out} has already")
        boxes = 0
        for row in progress(rows, len(rows), "Labelling"):
            image = read_image(file := pool[row].file)
            parts = [renumbered(find(image), class_mapping(own, names)) for own, find in labellers]
            found, size = Detections.joined(parts), (image.shape[1], image.shape[0])
            write_labelled(folder, file.name, file.read_bytes(), size, found, names)
            boxes += len(found)
    if len(rows) < args.frames:
        print("There are no more frames that differ from these.")
    print(f"Added {len(rows)} frames with {boxes} model-labelled boxes to {args.out}: correct them")


def _folder_so_far(folder: Path) -> tuple[list[str], list[Path]]:
    """Its class names and its images."""
    import yaml

    from uw_detector.datasets.yolo import listed_names
    from uw_detector.imaging.files import is_image_name

    if not (folder.exists() and any(not it.name.startswith(".") for it in folder.iterdir())):
        return [], []
    config, lists = folder / "data.yaml", [folder / "classes.txt", folder / "labels/classes.txt"]
    names = listed_names([it for it in lists if it.exists()], config) if config.exists() else {}
    layout = yaml.safe_load(config.read_bytes()) if names else {}
    is_ours = layout.get("train") == "images" and layout.get("val") in ([], "images")
    if not is_ours or len(layout) > 3 or list(names) != list(range(len(names))):
        raise UwDetectorError(f"{folder} is not a folder that `label` made: choose another --out")
    return list(names.values()), [
        it for it in (folder / "images").iterdir() if is_image_name(it.name)
    ]


def _labellers(args: argparse.Namespace, detector: Detector | None) -> list[Labeller]:
    from uw_detector.class_names import find_class

    labellers: list[Labeller] = []
    if detector:
        labellers.append((detector.class_names, detector))
    if args.find is not None:
        names = list(dict.fromkeys(filter(None, map(str.strip, re.split("[,;\n]", args.find)))))
        names = [it for it in names if not detector or find_class(it, detector.class_names) is None]
        if not names:
            raise UwDetectorError('--find must name things that --model lacks, like "fish, crab"')
        from uw_detector.labelling.finder import Finder

        labellers.append((names, Finder(args.find_model, names, args.device, args.score_threshold)))
    return labellers
