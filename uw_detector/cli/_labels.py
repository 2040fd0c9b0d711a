"""The options of the commands that read labels."""

from __future__ import annotations

import argparse

DATA_HELP = "a data set, as a folder or a zip: COCO, YOLO, Pascal VOC, CVAT or Label Studio"


def add_rename_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rename",
        type=_pairs,
        action="extend",
        default=[],
        metavar="OLD=NEW",
        help="give a class of the data another name; repeat it, or separate pairs with commas",
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_rename_argument(parser)
    text = "a person has checked the labels that a model wrote, also those that are unchanged"
    parser.add_argument("--checked", action="store_true", help=text)


def _pairs(text: str) -> list[tuple[str, str]]:
    halves = (item.partition("=") for item in text.split(",") if item.strip())
    pairs = [(old.strip(), new.strip()) for old, _, new in halves]
    if not (pairs and all(map(all, pairs))):
        raise argparse.ArgumentTypeError(f"must read like animal_starfish=starfish, not {text!r}")
    return pairs
