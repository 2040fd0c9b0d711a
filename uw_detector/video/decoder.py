"""From packets to pictures, telling the whole ones from those that a loss has smeared."""

from __future__ import annotations

import math
from itertools import count
from typing import Any, Generic, TypeVar, cast

import av
from av.video.frame import PictureType

from uw_detector.imaging.encodings import MAX_PIXELS
from uw_detector.video import h264

T = TypeVar("T")
SMEARED = "it is damaged, or refers to a frame that was lost"
MAX_IN_FLIGHT = 64  # packets that the decoder has taken and not yet answered
MAX_HEADER_BYTES = 2**16


class Decoder(Generic[T]):
    """Each picture comes with its packet's tag. None stands for one that is lost or smeared."""

    def __init__(self, context: av.VideoCodecContext) -> None:
        # The decoder is to hold nothing back, so that every picture can be counted.
        context.options = {
            "flags": "+output_corrupt",
            "flags2": "+showall",
            "max_pixels": str(MAX_PIXELS),
        }
        self._context, self._numbers = context, count()
        self._tags: dict[int, T] = {}
        self._frame_numbers = h264.FrameNumbers() if context.name == "h264" else None
        self._headers = b""
        # Packets from the first loss on are suspect, until an intra picture follows the latest.
        self._first_loss: float = 0
        self._latest_loss = 0
        # Some streams have no intra picture, and renew themselves from one such point to the next.
        self._recovery_points, self._renewed_at = 0, math.inf

    @classmethod
    def of_packets(cls, codec: str) -> Decoder[T]:
        context = cast(av.VideoCodecContext, av.CodecContext.create(codec, "r"))
        context.thread_count = 1  # more would each hold a picture back
        return cls(context)

    def decode_bytes(
        self, data: bytes, tag: T, after_loss: bool = False
    ) -> list[tuple[T, av.VideoFrame | None]]:
        """An access unit in Annex B's form. Parameter sets may also come by themselves."""
        data, self._headers = self._headers + data, b""
        kinds = (data[start] for start in h264.unit_starts(data))
        is_avc = self._frame_numbers is not None
        if not any(1 <= it & 0x1F <= 5 if is_avc else it & 0x40 == 0 for it in kinds):
            if h264.START_CODE in data[:8]:
                self._headers = data[-MAX_HEADER_BYTES:]
                if after_loss:
                    self._suspect(next(self._numbers))
                return []
            self._suspect(next(self._numbers))
            return [(tag, None)]
        return self.decode(av.Packet(data), tag, after_loss)

    def decode(
        self, packet: av.Packet[Any], tag: T, after_loss: bool = False
    ) -> list[tuple[T, av.VideoFrame | None]]:
        packet.pts = packet.dts = number = next(self._numbers)
        self._tags[number] = tag
        self._tags.pop(number - MAX_IN_FLIGHT, None)
        data = self._annex_b(packet)
        if (self._frame_numbers and self._frame_numbers.follows_a_gap(data)) or after_loss:
            self._suspect(number)
        self._recovery_points += h264.RECOVERY_POINT in data[:MAX_HEADER_BYTES]
        if self._recovery_points == 2:
            self._renewed_at = min(self._renewed_at, number)
        if packet.is_keyframe and packet.is_discard:  # trimmed away, so it gives no picture
            self._first_loss = math.inf
        if packet.is_corrupt:
            self._suspect(number, until=number + 1)
        try:
            return [self._judged(frame, tag) for frame in self._context.decode(packet)]
        except av.FFmpegError:
            self._suspect(number, until=number + 1)
            return [(tag, None)]

    def finish(self, tag: T) -> list[tuple[T, av.VideoFrame | None]]:
        """The pictures that were waiting for their turn."""
        try:
            return [self._judged(frame, tag) for frame in self._context.decode(None)]
        except av.FFmpegError:
            return [(tag, None)]

    def _annex_b(self, packet: av.Packet[Any]) -> bytes:
        """Its H.264, unless lengths stand for the start codes, as in MP4 and Matroska."""
        has_lengths = (self._context.extradata or b"").startswith(b"\1")
        return b"" if has_lengths or self._frame_numbers is None else bytes(packet)

    def _suspect(self, number: int, until: int = 0) -> None:
        self._first_loss = min(self._first_loss, number)
        self._latest_loss = max(self._latest_loss, number, until)
        self._recovery_points, self._renewed_at = 0, math.inf

    def _judged(self, frame: av.VideoFrame, latest: T) -> tuple[T, av.VideoFrame | None]:
        number = self._latest_loss if frame.pts is None else frame.pts
        is_intra = frame.pict_type == PictureType.I
        if frame.is_corrupt:
            self._first_loss = -1
            if number >= self._renewed_at:
                self._recovery_points, self._renewed_at = 0, math.inf
        elif number >= (self._latest_loss if is_intra else self._renewed_at):
            self._first_loss = math.inf
        return self._tags.get(number, latest), frame if number < self._first_loss else None
