"""What every source of frames has in common."""

from __future__ import annotations

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from uw_detector.detections import Detections
from uw_detector.errors import UwDetectorError
from uw_detector.imaging.compressed import Picture, Pixels
from uw_detector.messages import NANOSECONDS
from uw_detector.support.arrays import Floats, Image

DEFAULT_FPS = 10.0  # for frames that carry no time
SKIPS_NAMED = 10

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Frame:
    pixels: Image | Pixels
    name: str  # a file's name, or else the frame's number from 0
    stamp: int  # nanoseconds
    truth: Detections | None = None  # a crowd or a difficult object scores 0
    areas: Floats | None = None  # of the truth, where its data set stated them
    frame_id: str = ""
    file: Path | None = None  # the image file, if the frame is one

    @cached_property
    def image(self) -> Image:
        return self.pixels(None).image if callable(self.pixels) else self.pixels

    def picture(self, long_side: int | None) -> Picture:
        """The frame, which a video may give reduced, to no less than `long_side`."""
        if callable(self.pixels):
            return self.pixels(long_side)
        return Picture(self.pixels, self.pixels.shape[1], self.pixels.shape[0])


class Stored(NamedTuple):
    name: str
    decode: Callable[[], Frame]  # good until the next frame is reached


class Recording(ABC):
    """Frames, decoded one at a time. A pass sets `skipped` and `cut`, and logs both."""

    class_names: tuple[str, ...] = ()  # empty unless the frames carry their truth
    length: int | None = None  # as the file states it: damage can make the frames fewer
    skipped = 0
    cut = False
    video = False  # as opposed to separate images
    live = False  # then a pass lasts until `stopped` is set
    stopped = False

    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def fps(self) -> float:
        return DEFAULT_FPS

    def __iter__(self) -> Iterator[Frame]:
        return self.frames()

    def frames(self, every: int = 1) -> Iterator[Frame]:
        """One frame in `every`. The others are decoded only as far as a video needs."""
        self.skipped, self.cut, count = 0, False, 0
        for name, decode in islice(self._stored(), 0, None, every):
            try:
                frame = decode()
            except UwDetectorError as error:
                if self.length == 1:
                    raise
                self.skipped += 1
                if self.skipped <= SKIPS_NAMED:
                    log.warning("Skipped frame %s: %s", name, error)
            else:
                count += 1
                yield frame
        if not count:
            raise UwDetectorError(f"{self.path} holds no frame that can be read")
        if self.skipped > (0 if self.live else SKIPS_NAMED):
            log.warning("Skipped %d frames in all", self.skipped)
        if self.cut:
            log.warning("%s was cut short or damaged: %d frames could be read", self.path, count)

    @abstractmethod
    def _stored(self) -> Iterator[Stored]: ...


def frame_name(index: int) -> str:
    return f"{index:06d}"


def steady_stamp(index: int, fps: float) -> int:
    return round(index * NANOSECONDS / fps)
