"""The sharpest frame of each stretch of a dive, kept on disk until the choice is made."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2

from uw_detector.datasets.held_out import image_key
from uw_detector.detector import Detector
from uw_detector.labelling.choice import Look, doubt, look_at
from uw_detector.recordings import Frame, Recording, progress
from uw_detector.support.arrays import Image

COMPARED = 4  # frames in a stretch
USUAL_STRETCH = 30  # frames, in a recording of unknown length
JPEG_QUALITY = 95
MAX_STEM = 40


class Candidate(NamedTuple):
    file: Path
    look: Look
    doubt: float


def candidates_of(
    recording: Recording, wanted: int, detector: Detector | None, folder: Path
) -> Iterator[Candidate]:
    """About `wanted` of them. With no `detector`, none is in doubt."""
    stretch = math.ceil(recording.length / wanted) if recording.length else USUAL_STRETCH
    every = max(stretch // COMPARED, 1)
    total = recording.length and math.ceil(recording.length / every)
    frames = iter(progress(recording.frames(every), total, recording.path.name))
    doubt_of = _doubter(detector) if detector else lambda _: 0.0
    while best := max(
        ((look_at(it.image), it) for it in islice(frames, stretch // every)),
        key=lambda pair: pair[0].sharpness,
        default=None,
    ):
        look, frame = best
        file = folder / _name(recording.path, frame)
        if not file.exists():  # or it is the same frame, of a dive that was given twice
            quality = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY]
            file.write_bytes(cv2.imencode(".jpg", frame.image, quality)[1].tobytes())
            yield Candidate(file, look, doubt_of(frame.image))


def _doubter(detector: Detector) -> Callable[[Image], float]:
    threshold = min(max(detector.score_threshold, 0.05), 0.95)
    faint = detector.tuned(
        input_size=detector.input_size, score_threshold=threshold / 4, tiles=detector.tiles
    )
    return lambda image: doubt(faint(image), threshold)


def _name(dive: Path, frame: Frame) -> str:
    """Cameras reuse their file names, so the pixels have a part in it. Any tool can take it."""
    parts = dive.resolve().stem[:MAX_STEM], Path(frame.name).stem[-MAX_STEM:]
    return re.sub(r"[^A-Za-z0-9-]+", "_", "_".join(parts)) + f"_{image_key(frame.image):08x}.jpg"
