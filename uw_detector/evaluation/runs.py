"""Runs a model over footage, in this process or through a real node."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from time import perf_counter
from typing import Any

from uw_detector.detector import Detector
from uw_detector.evaluation.footage import Footage
from uw_detector.evaluation.tally import RealTime, Result, Tally
from uw_detector.options import SCORING_THRESHOLD

# Takes node parameters, and gives a player. Passed in, so that this package needs no ROS.
StartNode = Callable[..., AbstractContextManager[Any]]


def run_offline(detector: Detector, footage: Footage, classes: Sequence[str] = ()) -> Result:
    tally = _new_tally(detector, footage, classes)
    detect = detector.tuned(input_size=detector.input_size, score_threshold=_floor(detector))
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
    tally, timely = (_new_tally(detector, footage, classes) for _ in range(2))
    latencies: list[float | None] = []
    if rate:
        with start_node(score_threshold=detector.score_threshold) as player:
            replies = player.play(footage.frames("Real time"), real_time=True, rate=rate)
            latencies = [reply.latency for reply in replies]
    with start_node(score_threshold=_floor(detector)) as player:
        for index, (frame, found, latency) in enumerate(player.play(footage.frames("Lock step"))):
            tally.add(frame, found, latency)
            if rate:
                timely.add(frame, None if latencies[index] is None else found)
        result = tally.result(f"{player.setup}, through the node")
    return replace(result, real_time=RealTime(latencies, timely.scores())) if rate else result


def _new_tally(detector: Detector, footage: Footage, classes: Sequence[str]) -> Tally:
    data_classes = footage.recording.class_names
    return Tally(
        detector.model, detector.class_names, data_classes, detector.score_threshold, classes
    )


def _floor(detector: Detector) -> float:
    return min(SCORING_THRESHOLD, detector.score_threshold)
