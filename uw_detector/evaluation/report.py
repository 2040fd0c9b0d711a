"""The evaluation report."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uw_detector.evaluation import summary
from uw_detector.evaluation.footage import Footage
from uw_detector.evaluation.metrics import RECALLS, Accuracy
from uw_detector.evaluation.tally import BadFrame, Result
from uw_detector.imaging.drawing import draw
from uw_detector.reporting.page import Chart, write_page
from uw_detector.support.arrays import Image

HIT, MISS, FALSE_ALARM = (255, 255, 255), (0, 80, 255), (255, 90, 200)  # BGR, unlike any water
BOX_KINDS = {"found": HIT, "missed": MISS, "false alarm": FALSE_ALARM}
CAPTIONS_PER_FRAME = 12  # more would hide the animals
INK = "#1c2733"


class Cell(NamedTuple):
    boxes: int | None  # None where the pair of classes has no meaning
    share: float  # of its row
    right: bool


def write_report(path: Path, footage: Footage, results: Sequence[Result]) -> None:
    comparison = None
    if len(results) > 1:
        curves = [(result.model, result.scores) for result in results]
        charts = [_precision_recall(curves)] if results[0].scores.labels else []
        comparison = summary.comparison_table(results), charts
    write_page(
        path,
        Path(__file__).parent / "templates/report.html",
        footage=footage,
        cautions=summary.cautions(footage),
        comparison=comparison,
        models=[_section(result) for result in results],
        box_legend=[(name, "#" + bytes(bgr[::-1]).hex()) for name, bgr in BOX_KINDS.items()],
    )


def _section(result: Result) -> dict[str, object]:
    latencies = result.real_time.latencies if result.real_time else result.latencies
    return {
        "result": result,
        "table": summary.class_table(result),
        "remarks": summary.remarks(result),
        "tiles": _tiles(result),
        "charts": _charts(result),
        "confusion": _confusion(result),
        "latency": summary.latency_text(latencies),
        "latency_charts": _latency_charts(latencies),
        "worst": [(frame, _picture(frame, result.class_names)) for frame in result.worst],
    }


def _tiles(result: Result) -> list[tuple[str, str]]:
    scores, point = result.scores, result.point
    figures = {"AP50": scores.ap50, "AP": scores.ap, "AP75": scores.ap75}
    figures |= {"Precision": point.precision, "Recall": point.recall, "F1": point.f1}
    return [
        *((name, f"{value:.3f}") for name, value in figures.items() if scores.labels),
        ("False alarms a frame", f"{result.false_alarms_per_frame:.2f}"),
        ("Frames with one", f"{result.alarmed:.1%}"),
    ]


def _charts(result: Result) -> list[Chart]:
    curves = list(result.scores.classes.items())
    return [*([_precision_recall(curves)] if result.scores.labels else []), _by_threshold(result)]


def _precision_recall(curves: Sequence[tuple[str, Accuracy]]) -> Chart:
    chart = Chart("Precision against recall, at IoU 0.5", "recall", "precision")
    chart.axes.set(xlim=(0, 1), ylim=(0, 1.02))
    for name, part in curves:
        chart.axes.plot(RECALLS, part.curve, color=chart.series(f"{name} {part.ap50:.3f}"))
    return chart


def _by_threshold(result: Result) -> Chart:
    chart = Chart("Choosing a score threshold", "score threshold", "")
    chart.axes.set(xlim=(0, 1), ylim=(0, 1.02))
    points = [result.scores.at(threshold) for threshold in np.linspace(0, 1, 201)]
    points = [point for point in points if point.hits + point.false_alarms]
    thresholds = [point.threshold for point in points]
    for name in ("precision", "recall", "F1") if result.scores.labels else ():
        values = [getattr(point, name.lower()) for point in points]
        chart.axes.plot(thresholds, values, color=chart.series(name))
    alarmed = list(map(result.scores.alarmed_at, thresholds))
    chart.axes.plot(thresholds, alarmed, color=chart.series("frames with a false alarm"))
    in_use = chart.series(f"in use: {result.threshold:.3g}", INK)
    chart.axes.axvline(result.threshold, color=in_use, linestyle=":")
    return chart


def _latency_charts(latencies: Sequence[float | None]) -> list[Chart]:
    histogram = Chart("Distribution", "milliseconds", "frames")
    histogram.axes.hist(summary.milliseconds(latencies), 40, color=histogram.series("latency"))
    timeline = Chart("Frame by frame", "frame", "milliseconds")
    values = 1000 * np.array(latencies, float)  # a dropped frame becomes NaN
    answered, dropped = np.flatnonzero(~np.isnan(values)), np.flatnonzero(np.isnan(values))
    timeline.axes.plot(answered, values[answered], color=timeline.series("latency"), linewidth=0.8)
    if len(dropped):
        colour = timeline.series("dropped")
        timeline.axes.plot(dropped, 0 * dropped, "|", color=colour, markersize=14, rasterized=True)
    timeline.axes.set_ylim(bottom=0)
    return [histogram, timeline]


def _confusion(result: Result) -> tuple[list[str], list[tuple[str, list[Cell]]]]:
    """Column names and rows, less the classes that were neither labelled nor found."""
    counts, names = result.confusion, result.class_names
    scored = [index for index, name in enumerate(names) if name in result.scores.classes]
    others = [
        index for index in range(len(names)) if index not in scored and counts[:, index].any()
    ]
    nothing = len(names)
    columns = [*scored, *others, nothing]
    rows = []
    for row in (*scored, nothing):
        total = max(int(counts[row].sum()), 1)
        cells = [
            Cell(None, 0, False)
            if row == column == nothing
            else Cell(int(counts[row, column]), counts[row, column] / total, row == column)
            for column in columns
        ]
        rows.append((names[row] if row < nothing else "no label", cells))
    header = [names[index] for index in scored] + [f"{names[i]} (unscored)" for i in others]
    return [*header, "not found"], rows


def _picture(frame: BadFrame, class_names: Sequence[str]) -> Image:
    image, judged = frame.image, frame.review
    room = judged.mistakes <= CAPTIONS_PER_FRAME
    for boxes, colour, captions in (
        (judged.hits, HIT, [""] * len(judged.hits)),
        (judged.false_alarms, FALSE_ALARM, None if room else [""] * len(judged.false_alarms)),
        (judged.misses, MISS, [class_names[i] * room for i in judged.misses.class_ids]),
    ):
        image = draw(
            image, boxes.with_boxes(boxes.boxes * frame.scale), class_names, captions, colour
        )
    return image
