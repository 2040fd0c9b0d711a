"""Time models on this computer, from a frame to boxes."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from uw_detector import options
from uw_detector.cli import _detector
from uw_detector.cli._numbers import positive
from uw_detector.support.files import refuse_existing, replacing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", nargs="?", help="a recording or images (default: a plain 1080p frame)")
    add("--model", action="extend", nargs="+", help="default: every shipped model")
    add(
        "--backend",
        action="extend",
        nargs="+",
        choices=options.BACKENDS,
        help="default: each that is installed and can run the model",
    )
    add("--input-size", action="extend", nargs="+", type=int, help="default: the model's own")
    add("--calls", type=positive(int), default=100, help="frames to time (default: %(default)s)")
    add("--topic", help="the bag's image topic, if it has several")
    add("--json", type=Path, metavar="FILE", help="save every figure")
    add("--overwrite", action="store_true", help="replace that file if it exists")
    _detector.add_device_arguments(parser.add_argument_group("how the models run").add_argument)


def run(args: argparse.Namespace) -> None:
    from uw_detector.backends.choice import usable_backends
    from uw_detector.evaluation import timing
    from uw_detector.model.catalog import find_model, shipped_models

    if args.json:
        refuse_existing(args.json, args.overwrite)
    frames = timing.sample_frames(args.source, args.topic)
    setups = [
        _detector.keywords(args, model=model, backend=backend, input_size=size)
        for model in args.model or shipped_models()
        for backend in args.backend
        or usable_backends(find_model(model), args.device, args.precision)
        for size in args.input_size or [None]
    ]
    rows = timing.measure_each(setups, frames, args.calls)
    height, width, _ = frames[0].shape
    print(f"{width}x{height} frames; milliseconds, median / 99th percentile of {args.calls} calls")
    print(timing.timing_table(rows))
    if args.json:
        with replacing(args.json) as scratch:
            scratch.write_text(json.dumps({"format_version": 1, "rows": rows}, indent=2) + "\n")
