"""Reads a video file's pictures as a player shows them."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer

from uw_detector.errors import UwDetectorError
from uw_detector.imaging.compressed import Picture, Pixels
from uw_detector.imaging.encodings import check_size
from uw_detector.video.converter import Converter
from uw_detector.video.decoder import Decoder

# FFmpeg opens much else, such as playlists that point at other files or at a network.
CONTAINERS = "mov,avi,matroska,mpeg,mpegts,mpegvideo,m4v,asf,flv,ogg,mxf,h264,hevc,mjpeg"
BARE = {".h264": "h264", ".264": "h264", ".h265": "hevc", ".hevc": "hevc"}
BARE |= {".mjpeg": "mjpeg", ".mjpg": "mjpeg"}
MAX_FPS = 1000
SHORTFALL_SECONDS = 1  # some containers only estimate their length
MAX_OVERHEAD = 1024  # bytes between two of Matroska's blocks
MAX_FAULTS_IN_A_ROW = 1000


class VideoFile:
    """After a pass, `damaged` says whether the file lacks any part that it should have."""

    def __init__(self, path: Path) -> None:
        self._path, self.damaged = path, False
        with self._opened() as container:
            stream = container.streams.video[0]
            context = stream.codec_context
            check_size(context.width, context.height)
            self._bare = container.format.name in BARE.values()
            rates = context.framerate if self._bare else None, stream.average_rate, stream.base_rate
            self.fps = next((float(it) for it in rates if it and 0 < it <= MAX_FPS), None)
            self._stretch = float(stream.sample_aspect_ratio or context.sample_aspect_ratio or 1)
            check_size(round(context.width * self._stretch), context.height)
            self._end = _stated_end(container)
            start = float((stream.start_time or 0) * (stream.time_base or 0))
            by_time = round(((self._end or start) - start) * (self.fps or 0))
            self.length: int | None = min(filter(None, (stream.frames, by_time)), default=None)

    def pictures(self) -> Iterator[tuple[float | None, Pixels | None]]:
        """Each one's time in seconds, if it has one, and its pixels, unless it is smeared."""
        self.damaged, convert, seen = False, Converter(), False
        with self._opened() as container:
            container.streams.video[0].codec_context.thread_type = "AUTO"
            for time, frame in self._decoded(container):
                # A recording of a running stream begins before its first key frame.
                if seen := seen or frame is not None:
                    yield time, frame and partial(self._as_shown, frame, convert)

    def _decoded(self, container: InputContainer) -> Iterator[tuple[float | None, Any]]:
        stream = container.streams.video[0]
        decoder: Decoder[float | None] = Decoder(stream.codec_context)
        period, name = 1 / (self.fps or MAX_FPS), container.format.name
        reached, end, skipped, last = None, 0.0, 0, None
        for packet in self._packets(container):
            tick = float(packet.time_base or 0)
            if name == "avi":  # which has no other time: FFmpeg would guess one
                packet.pts = packet.dts
            time = next((it * tick for it in (packet.pts, packet.dts) if it is not None), end)
            end = max(end, time + (packet.duration or 0) * tick)
            if packet.pos is not None:
                skipped = max(skipped, packet.pos - (reached or packet.pos))
                reached = packet.pos + packet.size
            if packet.stream_index == stream.index:
                # Matroska's reader passes over damage in silence.
                jumped = last is not None and time - last > 1.5 * period
                lost = "matroska" in name and jumped and skipped > MAX_OVERHEAD
                self.damaged |= lost
                skipped, last, timed = 0, time, packet.pts is not None and not self._bare
                shown = time - (stream.start_time or 0) * tick if timed else None
                yield from decoder.decode(packet, shown, lost)
        yield from decoder.finish(None)
        slack = 1.5 * period if name == "avi" else SHORTFALL_SECONDS
        self.damaged |= self._end is not None and end + slack < self._end

    def _packets(self, container: InputContainer) -> Iterator[av.Packet[Any]]:
        faults = 0
        while faults < MAX_FAULTS_IN_A_ROW:
            try:
                for packet in container.demux():
                    if packet.size:
                        faults = 0
                        yield packet
            except av.FFmpegError:
                self.damaged, faults = True, faults + 1
            else:
                return

    def _as_shown(self, frame: av.VideoFrame, convert: Converter, long_side: int | None) -> Picture:
        image, width, height, reduction = picture = convert(frame, long_side, self._stretch)
        if (stated := frame.side_data.get("DISPLAYMATRIX")) is None:
            return picture
        a, b, _, c, d = np.frombuffer(bytes(stated), np.int32)[:5].tolist()
        if abs(b) > abs(a):
            image, a, d, width, height = image.swapaxes(0, 1), c, b, height, width
        image = np.ascontiguousarray(image[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1])
        return Picture(image, width, height, reduction)

    @contextmanager
    def _opened(self) -> Iterator[InputContainer]:
        options = {"format_whitelist": CONTAINERS, "protocol_whitelist": "none"}
        # By descriptor: FFmpeg reads protocols and patterns into a name, and takes it for UTF-8.
        with os.fdopen(os.open(self._path, os.O_RDONLY), "rb") as file:
            try:
                format = BARE.get(self._path.suffix.lower())
                container = av.open(file, "r", format, container_options=options)
            except (av.FFmpegError, OSError) as error:
                raise self._unreadable() from error
            with container:
                videos = container.streams.video
                if not (videos and videos[0].codec_context):
                    raise self._unreadable()
                yield container

    def _unreadable(self) -> UwDetectorError:
        return UwDetectorError(f"{self._path} is not a readable video: it may be cut short")


def _stated_end(container: InputContainer) -> float | None:
    """In seconds, on the packets' own clock."""
    stream, name = container.streams.video[0], container.format.name
    if name == "avi":  # FFmpeg shortens the duration of a cut one
        return float(stream.frames * (stream.time_base or 0))
    if not container.duration or name in BARE.values():
        return None
    start = 0 if "matroska" in name or name == "flv" else container.start_time or 0
    return (start + container.duration) / av.time_base
