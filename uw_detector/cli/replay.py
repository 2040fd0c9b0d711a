"""Play a recording over DDS to a detector node, and collect what it finds."""

from __future__ import annotations

import argparse
import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING

from uw_detector.cli import _detector, _recording
from uw_detector.cli._numbers import pace
from uw_detector.errors import UwDetectorError

if TYPE_CHECKING:
    from uw_detector.detections import Detections
    from uw_detector.recordings import Frame


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _recording.add_source_arguments(parser)
    add = parser.add_argument
    add("--real-time", action="store_true", help="keep the recorded pace (default: lock step)")
    add("--rate", type=pace, help="real time, this many times as fast")
    add(
        "--to",
        metavar="TOPIC",
        help="the image topic of a node that already runs, with its own model and settings, "
        "such as /camera/image_raw (default: start a node)",
    )
    _detector.add_model_argument(parser)
    _detector.add_threshold_argument(parser)
    _recording.add_output_arguments(parser)
    _detector.add_runtime_arguments(parser)
    parser.set_defaults(node_defaults={it: parser.get_default(it) for it in _detector.KEYWORDS})


def run(args: argparse.Namespace) -> None:
    import numpy as np

    from uw_detector.recordings import open_recording
    from uw_detector.ros.replay import connect, start_node

    recording = open_recording(args.source, args.topic)
    outputs = _recording.plan_outputs(args, recording)
    parameters = _detector.keywords(args)
    if args.to and parameters != args.node_defaults:
        raise UwDetectorError("the node at --to has its own model and settings: leave them out")
    parameters |= _detector.suited_to(recording, args)
    latencies: list[float | None] = []

    def results() -> Iterator[tuple[Frame, Detections | None]]:
        frames = _recording.chosen_frames(args, recording)
        for reply in player.play(frames, bool(args.real_time or args.rate), args.rate or 1):
            latencies.append(reply.latency)
            yield reply.frame, reply.found

    with connect(args.to) if args.to else start_node(**parameters) as player:
        logging.getLogger(__name__).info("The node runs %s", player.setup)
        _recording.save_results(results(), player.class_names, outputs)
    answered = [latency * 1000 for latency in latencies if latency is not None]
    print(f"The node answered {len(answered)} frames and dropped {latencies.count(None)}")
    if answered:
        median, slow = np.percentile(answered, (50, 99))
        print(f"Latency over DDS: median {median:.1f} ms, 99th percentile {slow:.1f} ms")
