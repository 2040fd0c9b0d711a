"""How far into a recording each frame is."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from uw_detector.errors import UwDetectorError
from uw_detector.messages import NANOSECONDS
from uw_detector.recordings import Frame
from uw_detector.scene.readings import Instant
from uw_detector.survey.exif import Taken, read_exif


class Moment(NamedTuple):
    when: Instant
    elapsed: int  # nanoseconds, which never run back
    taken: Taken


def timed(
    frames: Iterable[Frame], start: float = 0, end: float = math.inf
) -> Iterator[tuple[Frame, Moment]]:
    """Those from `start` to `end` seconds after the first."""
    last: Moment | None = None
    newest, count = 0, 0
    for frame in frames:
        taken = read_exif(frame.file) if frame.file else Taken()
        stamp = frame.stamp if taken.stamp is None else taken.stamp
        when, elapsed = (
            (last.when if last else Instant(stamp)).next(stamp),
            last.elapsed if last else 0,
        )
        # A photograph that has no time is on another clock than one that has.
        same_clock = last and (last.taken.stamp is None) == (taken.stamp is None)
        if last and same_clock and when.run == last.when.run:
            elapsed, newest = elapsed + max(stamp - newest, 0), max(stamp, newest)
        else:
            newest = stamp
        last = Moment(when, elapsed, taken)
        if elapsed > end * NANOSECONDS:
            break
        if elapsed >= start * NANOSECONDS:
            count += 1
            yield frame, last
    if last and not count:
        raise UwDetectorError(
            f"no frame lies from --start to --end: the last one read is at "
            f"{last.elapsed / NANOSECONDS:.1f} s"
        )
