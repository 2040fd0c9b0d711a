"""Runs a model over a recording, two frames at a time where that is faster."""

from __future__ import annotations

import argparse
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import cycle
from typing import TypeVar

from uw_detector import options
from uw_detector.backends.cores import default_threads
from uw_detector.cli import _detector, _recording
from uw_detector.detections import Detections
from uw_detector.detector import Detector
from uw_detector.imaging.compressed import Picture
from uw_detector.recordings import Frame, Recording

T = TypeVar("T")
LANES = 2
ENOUGH_FRAMES = 50  # to repay loading the model again


class Lanes:
    """A small network keeps half of the cores busier than it keeps all of them."""

    def __init__(self, args: argparse.Namespace, recording: Recording) -> None:
        changes: dict[str, object] = {**_detector.suited_to(recording, args)}
        threads, count = args.threads or default_threads(), _recording.frame_count(args, recording)
        # A live stream wants each answer soon, rather than many answers.
        self._ahead = not recording.live and (count is None or count >= ENOUGH_FRAMES)
        split = self._ahead and 0 < threads <= options.MAX_THREADS and threads % LANES == 0
        if split:
            changes["threads"] = threads // LANES
        self.detector = _detector.open_detector(args, **changes)
        self._detectors = [self.detector]
        if split and self.detector.backend.device == "cpu":
            self._detectors.append(Detector(**_detector.keywords(args, **changes)))

    def results(self, frames: Iterable[tuple[Frame, T]]) -> Iterator[tuple[Frame, T, Detections]]:
        """In the frames' order, each with whatever came beside it."""
        pending: deque[tuple[Frame, T, Future[Detections]]] = deque()

        def oldest() -> tuple[Frame, T, Detections]:
            frame, tag, found = pending.popleft()
            return frame, tag, found.result()

        with ThreadPoolExecutor(len(self._detectors)) as pool:
            for (frame, tag), detector in zip(frames, cycle(self._detectors)):
                picture = frame.picture(detector.video_side)
                pending.append((frame, tag, pool.submit(_found_in, picture, detector)))
                if len(pending) > LANES * self._ahead:
                    yield oldest()
            while pending:
                yield oldest()


def _found_in(picture: Picture, detector: Detector) -> Detections:
    return picture.to_source(detector(picture.image))
