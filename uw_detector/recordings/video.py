"""Frames from a video file, or from a bag's topic of video."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import dropwhile
from pathlib import Path

import av

from uw_detector.errors import UwDetectorError
from uw_detector.imaging.compressed import Pixels
from uw_detector.messages import NANOSECONDS, packet_format, stamp_and_frame
from uw_detector.recordings.bag import Bag, stamp_of
from uw_detector.recordings.recording import Frame, Recording, Stored, frame_name, steady_stamp
from uw_detector.video.converter import Converter
from uw_detector.video.decoder import SMEARED, Decoder
from uw_detector.video.files import VideoFile
from uw_detector.video.names import codec_named


class VideoRecording(Recording):
    video = True

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._file = VideoFile(path)
        self.fps, self.length = self._file.fps or self.fps, self._file.length

    def _stored(self) -> Iterator[Stored]:
        stamp, period = None, steady_stamp(1, self.fps)
        for index, (seconds, pixels) in enumerate(self._file.pictures()):
            stated = -1 if seconds is None else round(seconds * NANOSECONDS)
            if stamp is None:
                stamp = max(stated, 0)
            elif pixels or seconds is None:  # a lost picture is told of out of its turn
                stamp = stated if stated > stamp else stamp + period
            yield Stored(name := frame_name(index), partial(video_frame, pixels, name, stamp))
        self.cut = self._file.damaged


def packet_frames(bag: Bag, topic: str) -> Iterator[Stored]:
    convert = Converter()
    # A recording of a running camera begins before its first key frame.
    pictures = dropwhile(lambda it: it[1] is None, _pictures(bag, topic))
    for index, ((stamp, frame_id), picture) in enumerate(pictures):
        pixels, name = picture and partial(convert, picture), frame_name(index)
        yield Stored(name, partial(video_frame, pixels, name, stamp, frame_id))


def _pictures(bag: Bag, topic: str) -> Iterator[tuple[tuple[int, str], av.VideoFrame | None]]:
    decoder: Decoder[tuple[int, str]] | None = None
    for record in bag.records([topic]):
        try:
            message = bag.decode(record)
        except UwDetectorError:
            yield from decoder.decode_bytes(b"", (record.time, "")) if decoder else ()
            continue
        if decoder is None:
            if not (codec := codec_named(format := packet_format(message) or "")):
                raise UwDetectorError(f"{topic} holds {format[:40]!r} video, not H.264 or H.265")
            decoder = Decoder.of_packets(codec)
        tag = stamp_of(message, record), stamp_and_frame(message)[1]
        yield from decoder.decode_bytes(bytes(message.data), tag)
    yield from decoder.finish((0, "")) if decoder else ()


def video_frame(pixels: Pixels | None, name: str, stamp: int, frame_id: str = "") -> Frame:
    if pixels is None:
        raise UwDetectorError(SMEARED)
    return Frame(pixels, name, stamp, frame_id=frame_id)
