"""Runs a model over footage, in this process or through a real node."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from copy import deepcopy
from dataclasses import replace
from time import perf_counter
from typing import Any

from uw_detector.detections import Detections
from uw_detector.detector import Detector
from uw_detector.evaluation.footage import Footage
from uw_detector.evaluation.tally import RealTime, Result, Tally
from uw_detector.options import SCORING_THRESHOLD
from uw_detector.recordings import Frame

# Takes node parameters, and gives a player. Passed in, so that this package needs no ROS.
StartNode = Callable[..., AbstractContextManager[Any]]


def run_offline(detector: Detector, footage: Footage, classes: Sequence[str] = ()) -> Result:
    tally = _new_tally(detector, footage, classes)
    detect = detector.tuned(
        input_size=detector.input_size, score_threshold=_floor(detector), tiles=detector.tiles
    )
    for frame in footage.frames(detector.model):
        start = perf_counter()
        found = detect(frame.image)
        tally.add(frame, found, perf_counter() - start)
    return tally.result(str(detector))


def run_live(
    detector: Detector,
    footage: Footage,
    start_node: StartNode,
    classes: Sequence[str] = (),
    rate: float | None = None,
) -> Result:
    """In lock step, and first in real time too if given a `rate`. The node runs `detector`'s model.

    Scoring needs hundreds of faint boxes a frame, whose messages would slow the node far below
    its working speed. So the real-time pass runs at the working threshold and only finds out
    which frames are dropped, and the lock-step pass supplies the boxes of the others.
    """
    tally = _new_tally(detector, footage, classes)
    latencies: list[float | None] = []
    if rate:
        thresholds = ", ".join(f"{name}={it}" for name, it in detector.class_thresholds.items())
        with start_node(
            score_threshold=detector.score_threshold, class_thresholds=thresholds
        ) as player:
            replies = player.play(footage.frames("Real time"), real_time=True, rate=rate)
            latencies = [reply.latency for reply in replies]
    with start_node(score_threshold=_floor(detector)) as player:
        replies, setup = (
            player.play(footage.frames("Lock step")),
            f"{player.setup}, through the node",
        )
        return score_replies(tally, replies, setup, (lambda at, _: latencies[at]) if rate else None)


def score_replies(
    tally: Tally,
    replies: Iterable[tuple[Frame, Detections | None, float | None]],
    setup: str,
    in_real_time: Callable[[int, float | None], float | None] | None,
) -> Result:
    """From a reply's number and latency, `in_real_time` gives its latency then: None if dropped."""
    timely, latencies = deepcopy(tally), []
    for index, (frame, found, latency) in enumerate(replies):
        tally.add(frame, found, latency)
        if in_real_time:
            latencies.append(in_real_time(index, latency))
            timely.add(frame, None if latencies[-1] is None else found)
    real_time = RealTime(latencies, timely.scores()) if in_real_time else None
    return replace(tally.result(setup), real_time=real_time)


def _new_tally(detector: Detector, footage: Footage, classes: Sequence[str]) -> Tally:
    return Tally(
        detector.model,
        detector.class_names,
        footage.class_names,
        detector.score_threshold,
        classes,
        detector.class_thresholds,
    )


def _floor(detector: Detector) -> float:
    return min(SCORING_THRESHOLD, detector.score_threshold, *detector.class_thresholds.values())
