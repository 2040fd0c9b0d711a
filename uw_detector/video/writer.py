"""Writes H.264 that a browser plays."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from uw_detector.messages import NANOSECONDS
from uw_detector.support.arrays import Image

MUXERS = {".mp4": "mp4", ".mov": "mov", ".mkv": "matroska", ".avi": "avi"}
TICK = Fraction(1, 90_000)
LONGEST_PAUSE = 60 * NANOSECONDS  # a longer gap between stamps is a clock being set
ENCODING = {"preset": "superfast", "bf": "0"}
# Untagged, a player would guess the colours by the picture's size.
ENCODING |= {"colorspace": "smpte170m", "color_range": "tv"}


@contextmanager
def video_writer(path: Path, fps: float) -> Iterator[Callable[[Image, int], None]]:
    """Yields a function that adds a frame at its stamp. Other sizes are fitted to the first."""
    muxer, rate = MUXERS[path.suffix.lower()], Fraction(fps).limit_denominator(1001)
    tick = 1 / rate if muxer == "avi" else Fraction(1, 1000) if muxer == "matroska" else TICK
    # By descriptor, as a file is read.
    flags = os.O_RDWR | os.O_CREAT | os.O_TRUNC
    with (
        os.fdopen(os.open(path, flags, 0o666), "wb") as file,
        av.open(file, "w", muxer) as container,
    ):
        stream = container.add_stream("libx264", rate, ENCODING)
        context, reformatter = stream.codec_context, VideoReformatter()
        stream.time_base = context.time_base = tick
        last, elapsed, pts = None, 0, -1

        def mux(frame: av.VideoFrame | None) -> None:
            for packet in stream.encode(frame):
                packet.duration = max(round(1 / rate / tick), 1)
                container.mux(packet)

        def write(image: Image, stamp: int) -> None:
            nonlocal last, elapsed, pts
            if last is None:
                context.height, context.width = (side + side % 2 for side in image.shape[:2])
            else:
                gap = stamp - last
                elapsed += gap if 0 < gap <= max(LONGEST_PAUSE, 2e9 / fps) else round(1e9 / fps)
            last, pts = stamp, max(round(elapsed / tick / NANOSECONDS), pts + 1)
            if image.shape[:2] != (context.height, context.width):
                image = np.asarray(cv2.resize(image, (context.width, context.height)), np.uint8)
            frame = reformatter.reformat(
                av.VideoFrame.from_ndarray(image, "bgr24"), format="yuv420p"
            )
            frame.pts, frame.time_base = pts, tick
            mux(frame)

        yield write
        if last is not None:
            mux(None)
