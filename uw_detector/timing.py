"""How long a detector takes, stage by stage."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import cycle, islice
from time import perf_counter

import numpy as np

from uw_detector.arrays import Image
from uw_detector.detector import Detector, StageTimes

STAGES = (*StageTimes._fields, "total")
WARM_UP_CALLS = 5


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
