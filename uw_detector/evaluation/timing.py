"""How long a detector takes, stage by stage, and how much memory."""

from __future__ import annotations

import multiprocessing
import re
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from tqdm import tqdm

from uw_detector.detector import Detector, StageTimes
from uw_detector.imaging.letterbox import PAD_VALUE
from uw_detector.reporting.tables import Table
from uw_detector.support.arrays import Image

STAGES = (*StageTimes._fields, "total")
WARM_UP_CALLS = 5
SAMPLE_FRAMES = 4
Row = dict[str, Any]


def sample_frames(source: str | None, topic: str | None) -> list[Image]:
    if source is None:
        return [np.full((1080, 1920, 3), PAD_VALUE, np.uint8)]
    from uw_detector.recordings import open_recording

    return [frame.image for frame in islice(open_recording(source, topic), SAMPLE_FRAMES)]


def time_stages(
    detector: Detector, frames: Sequence[Image], calls: int
) -> dict[str, dict[str, float]]:
    """Each stage's median and 99th percentile, in milliseconds."""
    rows = []
    for frame in islice(cycle(frames), WARM_UP_CALLS + calls):
        start = perf_counter()
        rows.append((*detector.timed(frame)[1], perf_counter() - start))
    columns = np.percentile(np.array(rows[WARM_UP_CALLS:]) * 1000, [50, 99], axis=0).T
    return {
        stage: {"median": float(median), "p99": float(slowest)}
        for stage, (median, slowest) in zip(STAGES, columns, strict=True)
    }


def measure_each(setups: Sequence[Row], frames: Sequence[Image], calls: int) -> list[Row]:
    """A row for each set of Detector's arguments, from a fresh process: its memory is its own."""
    rows = []
    for setup in tqdm(setups, desc="Timing", unit="set-up", disable=None, leave=False):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            rows.append(process.submit(_measure, setup, frames, calls).result())
    return rows


def timing_table(rows: Sequence[Row]) -> Table:
    names = ("model", "backend", "device", "precision", "input_size")
    cells = [
        [
            *(str(row[name]) for name in names),
            *("{median:.1f} / {p99:.1f}".format(**row["ms"][stage]) for stage in STAGES),
            f"{row['memory_mb']:.0f} MB" if row["memory_mb"] else "",
        ]
        for row in rows
    ]
    return Table((*names[:-1], "size", *STAGES, "memory"), cells, text_columns=4)


def _measure(setup: Row, frames: Sequence[Image], calls: int) -> Row:
    detector = Detector(**setup)
    return {
        "model": detector.model,
        "backend": detector.backend.name,
        "device": detector.backend.device,
        "precision": detector.backend.precision,
        "input_size": detector.input_size,
        "ms": time_stages(detector, frames, calls),
        "memory_mb": _peak_memory_mb(),
    }


def _peak_memory_mb() -> float | None:
    """From /proc: getrusage would report the parent's peak, if that was higher."""
    status = Path("/proc/self/status")
    peak = status.exists() and re.search(r"VmHWM:\s*(\d+)", status.read_text())
    return int(peak[1]) * 1024 / 1e6 if peak else None
