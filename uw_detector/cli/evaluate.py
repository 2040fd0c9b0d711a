"""Score models on a labelled data set or bag."""

from __future__ import annotations

import argparse
import json
import logging
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uw_detector.cli import _detector, _labels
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
    add("source", type=Path, nargs="?", help=f"{_labels.DATA_HELP}; or a labelled bag")
    add(
        "--model",
        action="extend",
        nargs="+",
        help=f"{_detector.MODEL_HELP}; several are compared side by side",
    )
    add("--split", help="default: test, or else val")
    add("--topic", help="the image topic, in a bag that has several")
    add("--classes", action="extend", nargs="+", metavar="NAME", help="score only these")
    _labels.add_arguments(parser)
    _detector.add_threshold_argument(parser)
    add("--params-file", metavar="FILE", help="run as a node with this file or preset would")
    add = parser.add_argument_group("results").add_argument
    add("--json", type=Path, metavar="FILE", help="save every figure")
    add("--report", type=Path, metavar="FILE", help="save an HTML page of charts and worst frames")
    add("--overwrite", action="store_true", help="replace those files if they exist")
    add = parser.add_argument_group(
        "the gate: exit with status 1 if a model misses it"
    ).add_argument
    add("--min-ap50", type=between(0, 1), metavar="0..1")
    add("--min-recall", type=between(0, 1), metavar="0..1", help="at the working threshold")
    add("--max-false-alarms", type=between(0, 1e6), metavar="N", help="a frame, at the same")
    add("--baseline", type=Path, metavar="FILE", help="an earlier --json, to compare with by class")
    add(
        "--tolerance",
        type=between(0, 1),
        default=0.02,
        help="of the baseline (default: %(default)s)",
    )
    add = parser.add_argument_group("through a real node").add_argument
    add("--live", action="store_true", help="send frames over DDS, each after the last's result")
    add("--real-time", action="store_true", help="also at the recorded pace, for latency and drops")
    add("--rate", type=pace, help="real time, at this multiple of the recorded pace")
    _detector.add_runtime_arguments(parser)
    parser.set_defaults(**dict.fromkeys(_detector.KEYWORDS))  # so that one given beats the file


def run(args: argparse.Namespace) -> None:
    from uw_detector.evaluation import summary
    from uw_detector.evaluation.footage import Footage
    from uw_detector.evaluation.gate import Gate, read_baseline

    # Whatever can fail fails now, and not after an hour of footage.
    _check(args)
    if args.report:
        from uw_detector.evaluation.report import write_report
    baseline = args.baseline and read_baseline(args.baseline)
    gate = Gate(args.min_ap50, args.min_recall, args.max_false_alarms, baseline, args.tolerance)
    settings = _settings(args.params_file)
    settings |= {name: it for name, it in _detector.keywords(args).items() if it is not None}
    args.classes = args.classes or settings["classes"]
    models = dict.fromkeys(args.model or [settings["model"]])
    detectors = [
        _detector.open_detector(args, **settings | {"model": it, "classes": ()}) for it in models
    ]
    footage = Footage(
        args.source, args.split, args.topic, _trainings(detectors), args.rename, args.checked
    )
    _check_classes(detectors, footage)
    results = []
    for detector in detectors:
        results.append(_evaluate(detector, footage, args, settings))
        log.info("Time for a frame: %s", summary.latency_text(results[-1].latencies))
    print(summary.to_text(footage, results))
    if args.json:
        with replacing(args.json) as scratch:
            scratch.write_text(json.dumps(summary.to_json(footage, results), indent=2) + "\n")
        log.info("Saved %s", args.json)
    if args.report:
        write_report(args.report, footage, results)
        log.info("Saved %s", args.report)
    if gate.is_set:
        if faults := gate.faults(footage, results):
            raise UwDetectorError("the gate has failed: " + "; ".join(faults))
        log.info("Passed the gate")


def _check(args: argparse.Namespace) -> None:
    from uw_detector.recordings.destinations import check_destination

    if args.source is None:
        if len(args.model or ()) < 2:
            raise UwDetectorError("name the data set or bag to score (see --help)")
        args.source = Path(args.model.pop())  # --model takes every word that follows it
    outputs = [path for path in (args.json, args.report) if path]
    if args.baseline and args.baseline.resolve() in map(Path.resolve, outputs):
        raise UwDetectorError("the baseline would be replaced, whether the gate passes or not")
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise UwDetectorError("--json and --report name the same file")
    for path in outputs:
        check_destination(path, args.source, args.overwrite, folder=False)
        path.parent.mkdir(parents=True, exist_ok=True)


def _settings(params_file: str | None) -> dict[str, Any]:
    """A Detector's keywords."""
    from uw_detector.ros.node.settings import Settings
    from uw_detector.ros.params_file import read_params_file

    settings = Settings().changed(read_params_file(params_file) if params_file else {})
    return settings.loading() | settings.tuning()


def _trainings(detectors: list[Detector]) -> list[dict[str, Any]]:
    """The training records of those that are our own models."""
    from uw_detector.model.info import METADATA_KEY, ModelInfo

    records = (detector.backend.signature.metadata for detector in detectors)
    return [ModelInfo.from_metadata(it).training for it in records if METADATA_KEY in it]


def _check_classes(detectors: list[Detector], footage: Footage) -> None:
    from uw_detector.class_names import class_matches, united

    known = united(*(detector.class_names for detector in detectors))
    if max(class_matches(known, footage.class_names)) < 0:
        raise UwDetectorError(
            f"{detectors[0].model} and the data have no class in common: the model has "
            f"{', '.join(known)}; the data has {', '.join(footage.class_names) or 'none'}"
        )


def _evaluate(
    detector: Detector, footage: Footage, args: argparse.Namespace, settings: dict[str, Any]
) -> Result:
    from uw_detector.evaluation.runs import run_live, run_offline

    classes = [name.strip() for names in args.classes or () for name in names.split(",") if name]
    rate = args.rate or (1.0 if args.real_time else None)
    if not (args.live or rate):
        return run_offline(detector, footage, classes)

    from uw_detector.ros.replay import start_node

    given = {name: settings[name] for name in _detector.KEYWORDS}
    node = partial(start_node, **given | {"model": detector.model})
    return run_live(detector, footage, node, classes, rate)
