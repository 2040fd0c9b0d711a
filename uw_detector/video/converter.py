"""From a decoded picture to BGR, at full size or at no more than a network needs."""

from __future__ import annotations

import math

import av
import cv2
import numpy as np
from av.video.plane import VideoPlane
from av.video.reformatter import VideoReformatter

from uw_detector.imaging.compressed import Picture
from uw_detector.support.arrays import Array

# Each with its twin that has twice the rows of colour, which a shrunk picture can fill.
SHRINKABLE = {"yuv420p": "yuv422p", "yuvj420p": "yuvj422p"}


class Converter:
    """Goes by each picture's own colour space and range. For one thread at a time."""

    def __init__(self) -> None:
        # One each, since a change of size sets one up anew.
        self._full, self._reduced = VideoReformatter(), VideoReformatter()

    def __call__(
        self, frame: av.VideoFrame, long_side: int | None = None, stretch: float = 1
    ) -> Picture:
        """It may shrink by a whole factor, to no less than `long_side`."""
        width, height, reformatter = max(round(frame.width * stretch), 1), frame.height, self._full
        reduction = _reduction(frame, long_side) if long_side and width == frame.width else 1
        if reduction > 1:
            frame, reformatter = _shrunk(frame, reduction), self._reduced
        bgr = reformatter.reformat(frame, width // reduction, format="bgr24", threads=1)
        return Picture(np.asarray(bgr.to_ndarray(), np.uint8), width, height, reduction)


def _reduction(frame: av.VideoFrame, long_side: int) -> int:
    if frame.format.name not in SHRINKABLE:
        return 1
    # Two pixels of a row share their colour, so the width must stay even.
    common = math.gcd(frame.width // 2, frame.height) if frame.width % 2 == 0 else 1
    most = max(frame.width, frame.height) // long_side
    return next((factor for factor in range(most, 1, -1) if common % factor == 0), 1)


def _shrunk(frame: av.VideoFrame, factor: int) -> av.VideoFrame:
    """As the letterbox would: FFmpeg's own scaling is slower, and gives a network other pixels."""
    small: av.VideoFrame = av.VideoFrame(
        frame.width // factor, frame.height // factor, SHRINKABLE[frame.format.name]
    )
    small.colorspace, small.color_range = frame.colorspace, frame.color_range
    for source, target in zip(frame.planes, small.planes, strict=True):
        cv2.resize(_values(source), (target.width, target.height), _values(target))
    return small


def _values(plane: VideoPlane) -> Array:
    return np.frombuffer(plane, np.uint8).reshape(plane.height, -1)[:, : plane.width]
