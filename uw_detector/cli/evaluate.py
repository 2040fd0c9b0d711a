"""Score models on a labelled data set or bag."""

from __future__ import annotations

import argparse
import json
import logging
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from uw_detector import options
from uw_detector.cli import _detector
from uw_detector.cli._numbers import between, pace
from uw_detector.errors import UwDetectorError
from uw_detector.support.files import replacing

if TYPE_CHECKING:
    from uw_detector.detector import Detector
    from uw_detector.evaluation.footage import Footage
    from uw_detector.evaluation.tally import Result

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=Path, nargs="?", help="a DUO, COCO, YOLO or VOC data set, or a labelled bag")
    add(
        "--model",
        action="extend",
        nargs="+",
        help=f"{_detector.MODEL_HELP}; several are compared side by side",
    )
    add("--split", help="default: test, or else val")
    add("--topic", help="the image topic, in a bag that has several")
    add("--classes", action="extend", nargs="+", metavar="NAME", help="score only these")
    _detector.add_threshold_argument(parser)
    add = parser.add_argument_group("results").add_argument
    add("--json", type=Path, metavar="FILE", help="save every figure")
    add("--report", type=Path, metavar="FILE", help="save an HTML page of charts and worst frames")
    add("--overwrite", action="store_true", help="replace those files if they exist")
    add(
        "--min-ap50",
        type=between(0, 1),
        metavar="0..1",
        help="exit with status 1 if a model scores less",
    )
    add = parser.add_argument_group("through a real node").add_argument
    add("--live", action="store_true", help="send frames over DDS, each after the last's result")
    add("--real-time", action="store_true", help="also at the recorded pace, for latency and drops")
    add("--rate", type=pace, help="real time, at this multiple of the recorded pace")
    _detector.add_runtime_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from uw_detector.evaluation import summary
    from uw_detector.evaluation.footage import Footage

    # Whatever can fail fails now, and not after an hour of footage.
    _check(args)
    if args.report:
        from uw_detector.evaluation.report import write_report
    models = dict.fromkeys(args.model or [options.DEFAULT_MODEL])
    detectors = [_detector.open_detector(args, model=model) for model in models]
    footage = Footage(args.source, args.split, args.topic, _learned(detectors))
    results = []
    for detector in detectors:
        results.append(_evaluate(detector, footage, args))
        log.info("Time for a frame: %s", summary.latency_text(results[-1].latencies))
    print(summary.to_text(footage, results))
    if args.json:
        with replacing(args.json) as scratch:
            scratch.write_text(json.dumps(summary.to_json(footage, results), indent=2) + "\n")
        log.info("Saved %s", args.json)
    if args.report:
        write_report(args.report, footage, results)
        log.info("Saved %s", args.report)
    if args.min_ap50 is not None:
        _gate(args.min_ap50, footage, results)


def _check(args: argparse.Namespace) -> None:
    from uw_detector.recordings.destinations import check_destination

    if args.source is None:
        if len(args.model or ()) < 2:
            raise UwDetectorError("name the data set or bag to score (see --help)")
        args.source = Path(args.model.pop())  # --model takes every word that follows it
    outputs = [path for path in (args.json, args.report) if path]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise UwDetectorError("--json and --report name the same file")
    for path in outputs:
        check_destination(path, args.source, args.overwrite, folder=False)
        path.parent.mkdir(parents=True, exist_ok=True)


def _learned(detectors: list[Detector]) -> set[str]:
    """The fingerprints of the data that our own models were trained on."""
    from uw_detector.model.info import METADATA_KEY, ModelInfo

    records = (detector.backend.signature.metadata for detector in detectors)
    ours = (ModelInfo.from_metadata(it) for it in records if METADATA_KEY in it)
    return {part for info in ours for part in info.training.get("data", "").split()}


def _evaluate(detector: Detector, footage: Footage, args: argparse.Namespace) -> Result:
    from uw_detector.evaluation.runs import run_live, run_offline

    classes = [name.strip() for names in args.classes or () for name in names.split(",") if name]
    rate = args.rate or (1.0 if args.real_time else None)
    if not (args.live or rate):
        return run_offline(detector, footage, classes)

    from uw_detector.ros.replay import start_node

    node = partial(start_node, **_detector.keywords(args, model=detector.model))
    return run_live(detector, footage, node, classes, rate)


def _gate(min_ap50: float, footage: Footage, results: list[Result]) -> None:
    if footage.lost:
        raise UwDetectorError(f"--min-ap50 needs every labelled frame, but {footage.lost[0]}")
    for result in results:
        ap50 = (result.real_time or result).scores.ap50
        if not result.scores.labels:
            raise UwDetectorError(f"--min-ap50 needs labelled objects, and {footage} has none")
        if ap50 < min_ap50:
            pace = " in real time" if result.real_time else ""
            raise UwDetectorError(
                f"{result.model} scores AP50 {ap50:.4f}{pace}, below --min-ap50 {min_ap50:g}"
            )
    log.info("Passed: AP50 is at least %g", min_ap50)
