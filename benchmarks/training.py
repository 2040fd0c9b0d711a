"""Crops a second of training, augmentation included: python benchmarks/training.py DATA"""

from __future__ import annotations

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import median
from time import perf_counter

from uw_detector import options
from uw_detector.backends.devices import torch_device
from uw_detector.nets.architectures import build_network
from uw_detector.support import memory
from uw_detector.training.batches import Batches
from uw_detector.training.frame_bank import FrameBank
from uw_detector.training.learner import Learner, mixed_precision
from uw_detector.training.recipes import Recipe
from uw_detector.training.sets import load_sets
from uw_detector.training.team import Team

WARM_UP, STEPS, FRAMES = 2, 5, 200


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default=options.DEFAULT_MODEL)
    parser.add_argument("--batch", type=int, default=Recipe.batch)
    parser.add_argument("--crop", type=int, default=Recipe.crop)
    parser.add_argument("--compile", action="store_true")
    args = parser.parse_args()
    memory.reuse_freed_blocks(memory.ANY_SIZE)
    device, (whole,) = torch_device(options.AUTO), load_sets([args.data])
    data = replace(whole.train, samples=whole.train.samples[:FRAMES])
    recipe = Recipe(batch=args.batch, crop=args.crop)
    folder = Path(tempfile.gettempdir())
    bank = FrameBank([whole._replace(train=data)], options.DEFAULT_INPUT_SIZE, device, folder)
    batches = Batches(bank, data.class_names, device, args.compile)
    network = build_network(args.model, len(data.class_names))
    learner = Learner(network, None, recipe, Team(device), args.compile)
    for label, progress in {"first head": 0.5, "every head": 1}.items():
        seconds = []
        for step in range(WARM_UP + STEPS):
            start = perf_counter()
            batch = batches.make([step], recipe.batch, recipe.crop, recipe.augmentation)
            learner.step(batch, progress, step)[0].tolist()
            seconds.append(perf_counter() - start)
        rate = recipe.batch / median(seconds[WARM_UP:])
        print(f"{args.model}, {label}, {device}, {mixed_precision(device)}: {rate:.1f} crops/s")


if __name__ == "__main__":
    main()
