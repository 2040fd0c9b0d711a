"""Results as JSON, and as tables for the terminal and the report."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from uw_detector.evaluation.footage import Footage
from uw_detector.evaluation.metrics import Accuracy, OperatingPoint
from uw_detector.evaluation.tally import RealTime, Result
from uw_detector.reporting.tables import Table

FORMAT_VERSION = 1
PERCENTILES = {"p50": 50, "p90": 90, "p99": 99, "max": 100}
PER_FRAME, ALARMED = "false_alarms_per_frame", "frames_with_false_alarm"
Json = dict[str, Any]


def to_json(footage: Footage, results: Sequence[Result]) -> Json:
    """The first model's figures are also at the top. Only a real-time replay adds timings."""
    models = [_model_json(result) for result in results]
    return {
        "format_version": FORMAT_VERSION,
        "source": str(footage.path),
        "split": footage.split,
        **models[0],
        "models": models,
        "lost": footage.lost,
        "left_out": footage.left_out,
    }


def to_text(footage: Footage, results: Sequence[Result]) -> str:
    blocks = [f"{footage}: {results[0].scores.frames} frames"]
    for result in results:
        blocks.append(f"{result.setup}\n{class_table(result)}\n" + "\n".join(remarks(result)))
    if len(results) > 1:
        blocks.append(str(comparison_table(results)))
    return "\n\n".join(blocks + cautions(footage))


def class_table(result: Result) -> Table:
    rows = []
    for name, part in (*result.scores.classes.items(), ("all", result.scores)):
        point = result.point if part is result.scores else part.at(result.threshold_of(name))
        figures = (part.ap, part.ap50, part.ap75, *part.ap_by_size.values())
        figures += (point.precision, point.recall, part.best_threshold)
        cells = (_figure(value if part.labels else None) for value in figures)
        rows.append([name, str(part.labels), *cells, str(point.false_alarms)])
    sizes = result.scores.ap_by_size
    header = ["class", "labels", "AP", "AP50", "AP75", *sizes, "precision", "recall", "best at"]
    return Table([*header, "false alarms"], rows)


def comparison_table(results: Sequence[Result]) -> Table:
    """A column for each model."""
    models = [_model_json(result) for result in results]
    keys = {"AP": "ap", "AP50": "ap50", "AP75": "ap75"}
    keys |= {f"AP {size}": f"ap_{size}" for size in results[0].scores.ap_by_size}
    keys |= {name: name for name in ("threshold", "precision", "recall")}
    keys |= {"false alarms a frame": PER_FRAME, "frames with one": ALARMED}
    rows = [[name, *(_figure(model[key]) for model in models)] for name, key in keys.items()]
    rows.append(["best F1", *(_figure(model["best"]["f1"]) for model in models)])
    rows += [
        [f"AP50 {name}", *(_figure(model["classes"].get(name, {}).get("ap50")) for model in models)]
        for name in results[0].scores.classes
    ]
    if "real_time" in models[0]:
        rows.append(["AP50 in real time", *(_figure(m["real_time"]["ap50"]) for m in models)])
    return Table(["", *(result.model for result in results)], rows)


def remarks(result: Result) -> list[str]:
    scores = result.scores
    best = scores.at(scores.best_threshold)
    own = "".join(f", {it:.3g} for {name}" for name, it in result.class_thresholds.items())
    lines = [
        f"Precision, recall and false alarms are at score threshold {result.threshold:.3g}{own} "
        "and IoU 0.5.",
        f"False alarms: {result.false_alarms_per_frame:.2f} a frame, "
        f"in {result.alarmed:.1%} of the frames.",
    ]
    if best.hits:
        lines.append(
            f"The best F1 is {best.f1:.3f}, at threshold {best.threshold:.3f} "
            f"(precision {best.precision:.3f}, recall {best.recall:.3f})."
        )
    if scores.unscored:
        lines.append(f"Unscored, as the data never labels them: {', '.join(scores.unscored)}.")
    if live := result.real_time:
        lines.append(
            f"In real time the node dropped {live.dropped} of {len(live.latencies)} frames. "
            f"With those as misses: AP {_figure(live.scores.ap)}, AP50 {_figure(live.scores.ap50)}."
        )
        lines.append(f"Latency from frame to result: {latency_text(live.latencies)}.")
    return lines


def cautions(footage: Footage) -> list[str]:
    """What a reader must know about the frames behind the figures."""
    lines = []
    if footage.is_training:
        lines.append("This is a training split: a model that was trained on it scores too well.")
    if footage.trained_on:
        lines.append(f"Not scored, as a model was trained on them: {footage.trained_on} frames.")
    if footage.lost:
        lines.append("Labelled frames were missing or unreadable: the scores are of the rest.")
    if footage.left_out:
        lines.append(f"Bad boxes and unlabelled images left out: {len(footage.left_out)}.")
    return lines


def milliseconds(latencies: Sequence[float | None]) -> list[float]:
    return [1000 * latency for latency in latencies if latency is not None]


def latency_text(latencies: Sequence[float | None]) -> str:
    parts = (f"{name} {value:.1f} ms" for name, value in _percentiles(latencies).items())
    return ", ".join(parts) or "no result arrived"


def _percentiles(latencies: Sequence[float | None]) -> dict[str, float]:
    values = milliseconds(latencies)
    return {name: float(np.percentile(values, q)) for name, q in PERCENTILES.items() if values}


def _model_json(result: Result) -> Json:
    scores = result.scores
    return {
        "model": result.model,
        "setup": result.setup,
        "frames": scores.frames,
        **_overall_json(result),
        "classes": {
            name: _accuracy_json(part, part.at(result.threshold_of(name)))
            for name, part in scores.classes.items()
        },
        "unscored": list(scores.unscored),
        "confusion": {"classes": list(result.class_names), "counts": result.confusion.tolist()},
        **({"real_time": _real_time_json(result.real_time, result)} if result.real_time else {}),
    }


def _real_time_json(live: RealTime, result: Result) -> Json:
    return {
        "dropped": live.dropped,
        "latency_ms": _percentiles(live.latencies),
        **_overall_json(replace(result, scores=live.scores)),
    }


def _overall_json(result: Result) -> Json:
    return {
        **_accuracy_json(result.scores, result.point),
        PER_FRAME: result.false_alarms_per_frame,
        ALARMED: result.alarmed,
    }


def _accuracy_json(part: Accuracy, point: OperatingPoint) -> Json:
    return {
        "labels": part.labels,
        **{name: getattr(part, name) if part.labels else None for name in ("ap", "ap50", "ap75")},
        **{f"ap_{size}": value for size, value in part.ap_by_size.items()},
        **_point_json(point),
        "best": _point_json(part.at(part.best_threshold)),
    }


def _point_json(point: OperatingPoint) -> Json:
    return {**point._asdict(), "precision": point.precision, "recall": point.recall, "f1": point.f1}


def _figure(value: float | None) -> str:
    return "-" if value is None or math.isnan(value) else f"{value:.3f}"
