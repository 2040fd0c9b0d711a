"""The options of every command that runs a model."""

from __future__ import annotations

import argparse
import logging
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from uw_detector import options

if TYPE_CHECKING:
    from uw_detector.detector import Detector
    from uw_detector.recordings import Recording

KEYWORDS = (
    *("model", "backend", "device", "precision", "threads"),
    *("input_size", "score_threshold", "tiles"),
)
MODEL_HELP = f"a shipped model's name or a model file (default: {options.DEFAULT_MODEL})"


def add_model_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", default=options.DEFAULT_MODEL, help=MODEL_HELP)


def add_device_arguments(add: Callable[..., object]) -> None:
    add("--device", default=options.AUTO, help="auto, cpu, cuda[:N], tensorrt[:N] or npu")
    add("--precision", choices=options.PRECISIONS, default=options.AUTO)
    add("--threads", type=int, default=0, help="CPU threads (default: one per fast core)")


def add_runtime_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("how the model runs").add_argument
    add("--backend", choices=options.BACKENDS, default=options.AUTO, help="auto is the fastest")
    add_device_arguments(add)
    add("--input-size", type=int, help="long side of the network's input (default: the model's)")
    add(
        "--tiles",
        choices=options.TILES,
        default=options.AUTO,
        help="also look in tiles, for small animals; auto does in stills above 10 megapixels",
    )


def add_threshold_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--score-threshold", type=float, help="default: the model's own")


def keywords(args: argparse.Namespace, **changes: object) -> dict[str, Any]:
    """For a Detector, and as a node's parameters."""
    return {name: value for name, value in vars(args).items() if name in KEYWORDS} | changes


def suited_to(recording: Recording, args: argparse.Namespace) -> dict[str, str]:
    """Changes to the keywords."""
    return {"tiles": options.NEVER} if recording.video and args.tiles == options.AUTO else {}


def open_detector(args: argparse.Namespace, **changes: object) -> Detector:
    from uw_detector.detector import Detector

    detector = Detector(**keywords(args, **changes))
    logging.getLogger(__name__).info("Running %s", detector)
    return detector
