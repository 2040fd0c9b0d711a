"""Train a model on labelled data sets. Repeat the command to resume it."""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path

from uw_detector import options
from uw_detector.cli import _labels
from uw_detector.training.recipes import RECIPES

RECIPE_OPTIONS = ("epochs", "batch", "learning_rate")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--data",
        type=Path,
        required=True,
        action="extend",
        nargs="+",
        help=f"{_labels.DATA_HELP}; several are matched by class name",
    )
    add(
        "--model",
        type=str.lower,
        help=f"an architecture from `models` (default: that of --init, or {options.DEFAULT_MODEL})",
    )
    add("--init", metavar="MODEL", help="fine-tune: start from a shipped model or a weights file")
    add("--keep-classes", action="store_true", help="also those of --init that the data lacks")
    _labels.add_rename_argument(parser)
    add("--teacher", metavar="MODEL", help="also learn this model's outputs and features")
    add("--out", type=Path, help="the run's folder (default: runs/ARCHITECTURE)")
    add("--recipe", choices=RECIPES, default="default")
    add("--minutes", type=float, help="fit the whole schedule into this time")
    add("--epochs", type=int, help="default: the recipe's")
    add("--batch", type=int, help="crops per step and process (default: the recipe's)")
    add("--crop", type=int, help="side of a training crop (default: the recipe's)")
    add("--learning-rate", type=float, help="default: the recipe's")
    add("--input-size", type=int, help="that the model will run at (default: suited to the data)")
    add("--device", default=options.AUTO, help="auto, cpu or cuda[:N]")
    add("--compile", action="store_true", help="use torch.compile: slow to start, then faster")
    add("--seed", type=int, default=0)


def run(args: argparse.Namespace) -> None:
    from uw_detector.training.run import train
    from uw_detector.training.settings import Settings

    changes = {name: value for name in RECIPE_OPTIONS if (value := getattr(args, name)) is not None}
    settings = Settings(
        data=args.data,
        architecture=args.model,
        recipe=replace(RECIPES[args.recipe], **changes),
        minutes=args.minutes,
        input_size=args.input_size,
        crop=args.crop,
        init=args.init,
        teacher=args.teacher,
        seed=args.seed,
        renames=args.rename,
        keep_classes=args.keep_classes,
    )
    train(settings, args.out, args.device, args.compile)
