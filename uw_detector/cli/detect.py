"""Find animals in images, a video or a bag, without ROS."""

from __future__ import annotations

import argparse

from uw_detector.cli import _detector, _recording


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _recording.add_source_arguments(parser)
    _detector.add_model_argument(parser)
    _detector.add_threshold_argument(parser)
    _recording.add_output_arguments(parser)
    _detector.add_runtime_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from uw_detector.cli._lanes import Lanes
    from uw_detector.recordings import open_recording

    recording = open_recording(args.source, args.topic)
    outputs = _recording.plan_outputs(args, recording)
    lanes = Lanes(args, recording)
    frames = ((frame, None) for frame in _recording.chosen_frames(args, recording))
    results = ((frame, found) for frame, _, found in lanes.results(frames))
    _recording.save_results(results, lanes.detector.class_names, outputs)
