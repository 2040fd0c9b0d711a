"""Write a labelled data set as a ROS 2 bag, with its ground truth."""

from __future__ import annotations

import argparse
from pathlib import Path

from uw_detector.cli import _labels
from uw_detector.cli._numbers import pace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, help=_labels.DATA_HELP)
    add("--split", help="default: test, or else val")
    add("--out", type=Path, required=True, metavar="BAG", help="the bag's folder")
    add("--storage", choices=("mcap", "sqlite3"), default="mcap", help="default: %(default)s")
    add(
        "--images", choices=("compressed", "raw"), default="compressed", help="default: %(default)s"
    )
    add("--fps", type=pace, default=10, help="frames a second (default: %(default)s)")
    add("--overwrite", action="store_true", help="replace the bag if it exists")
    _labels.add_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from uw_detector.class_names import check_renames
    from uw_detector.datasets import DatasetFiles, checked_part
    from uw_detector.datasets.dataset import losses
    from uw_detector.recordings.destinations import check_destination
    from uw_detector.recordings.labelled_bag import write_labelled_bag

    check_destination(args.out, args.data, args.overwrite, folder=True)
    files = DatasetFiles(args.data)
    dataset = files.load(files.choose_split(args.split))
    check_renames(args.rename, dataset.class_names)
    dataset = (dataset if args.checked else checked_part(dataset, args.data)).renamed(args.rename)
    frames = write_labelled_bag(
        args.out,
        dataset.samples,
        dataset.class_names,
        storage=args.storage,
        raw=args.images == "raw",
        fps=args.fps,
        left_out=len(dataset.lost_images) + len(losses(dataset.left_out)),
    )
    print(f"Saved {args.out}: {frames} frames at {args.fps:g} a second")
