"""Crops a second of training, augmentation included: python benchmarks/training.py DATA"""

from __future__ import annotations

import argparse
import os
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path
from time import perf_counter

from peer_worker import OFFLINE

from uw_detector import options
from uw_detector.backends.devices import torch_device
from uw_detector.datasets import Dataset
from uw_detector.datasets.yolo_writer import write_class_lists, write_labelled
from uw_detector.imaging.files import image_size
from uw_detector.nets.architectures import build_network
from uw_detector.support import memory
from uw_detector.training.batches import Batches, drafters_for
from uw_detector.training.frame_bank import FrameBank
from uw_detector.training.learner import Learner, mixed_precision
from uw_detector.training.recipes import Recipe
from uw_detector.training.sets import load_sets
from uw_detector.training.team import Team

STEPS = {"cpu": 5, "cuda": 30}  # to warm up, and as many again to time


def write_for_peer(data: Dataset, folder: Path) -> None:
    write_class_lists(folder, data.class_names)
    for sample in data.samples:
        name, size = sample.path.name, image_size(sample.path)
        write_labelled(folder, name, sample.path.read_bytes(), size, sample.truth, data.class_names)


def time_peer(args: argparse.Namespace, data: Dataset, device: str, folder: Path) -> None:
    write_for_peer(data, folder)
    command = [args.peer, Path(__file__).with_name("training_peer.py"), folder, device]
    command += [args.batch, args.crop, STEPS[device]]
    subprocess.run(list(map(str, command)), env=os.environ | OFFLINE, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", nargs="+", default=[options.DEFAULT_MODEL])
    parser.add_argument("--batch", type=int, default=Recipe.batch)
    parser.add_argument("--crop", type=int, default=Recipe.crop)
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--peer", metavar="PYTHON", help="also time Ultralytics' YOLOv10n")
    args = parser.parse_args()
    memory.reuse_freed_blocks(memory.ANY_SIZE)
    device, (whole,) = torch_device(options.AUTO), load_sets([args.data])
    steps, recipe = STEPS[device.type], Recipe(batch=args.batch, crop=args.crop)
    data = replace(whole.train, samples=whole.train.samples[: 2 * steps * recipe.batch])
    folder = Path(tempfile.gettempdir())
    bank = FrameBank([whole._replace(train=data)], options.DEFAULT_INPUT_SIZE, device, folder)
    batches = Batches(bank, data.class_names, device, args.compile)
    orders = [([step], args.batch, args.crop, recipe.augmentation) for step in range(2 * steps)]
    for model in args.model:
        network = build_network(model, len(data.class_names))
        learner = Learner(network, None, recipe, Team(device), args.compile)
        times = []
        for step, batch in enumerate(batches.stream(orders, drafters_for(device)), 1):
            terms, _ = learner.step(batch, 0.5, step)
            if step % steps == 0:
                terms.tolist()  # waits for a GPU
                times.append(perf_counter())
        rate = steps * recipe.batch / (times[1] - times[0])
        print(f"{model}, {device}, {mixed_precision(device)}: {rate:.1f} crops/s", flush=True)
    if args.peer:
        with tempfile.TemporaryDirectory() as scratch:
            time_peer(args, data, device.type, Path(scratch))


if __name__ == "__main__":
    main()
