"""Plays frames over DDS to a detector node, and pairs each with the node's result."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Iterable, Iterator
from queue import Empty
from time import monotonic, sleep, time_ns
from typing import NamedTuple

import numpy as np
from rclpy.serialization import serialize_message
from std_msgs.msg import Header

from uw_detector.detections import Detections
from uw_detector.errors import UwDetectorError
from uw_detector.messages import NANOSECONDS, write_stamp
from uw_detector.recordings import Frame
from uw_detector.ros.images import COMPRESSED, image_message, jpeg_message
from uw_detector.ros.replay.link import Link

SILENCE_SECONDS = 60
PROBE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 10  # a longer gap between stamps is a clock being set
MAX_PENDING_BYTES = 2**29
JPEG_QUALITY = 95

log = logging.getLogger(__name__)


class Reply(NamedTuple):
    frame: Frame
    found: Detections | None = None  # None for a frame that was dropped
    latency: float | None = None  # seconds from publishing the frame to receiving the result


class _Sent(NamedTuple):
    frame: Frame
    stamp: int
    time: float


class Player:
    """Publishes bgr8, or JPEG on a topic that ends in /compressed."""

    def __init__(self, link: Link) -> None:
        self._link, self.class_names, self.setup = link, link.class_names, link.setup
        self._pending: deque[_Sent] = deque()
        self._waiting_since = self._latency = 0.0

    def play(
        self, frames: Iterable[Frame], real_time: bool = False, rate: float = 1.0
    ) -> Iterator[Reply]:
        """One reply for each frame, in order.

        In lock step each frame waits for the result of the last. In real time the frames keep
        their recorded pace, times `rate`, and those that the node passes over are dropped.
        """
        stamped = self._stamped(frames)
        if real_time:
            return self._keep_pace(stamped, rate)
        return (self._exchange(frame, stamp, self._patience) for frame, stamp in stamped)

    @property
    def _patience(self) -> float:
        """Seconds after which a frame without a result counts as lost."""
        return max(2.0, 5 * self._latency)

    def _stamped(self, frames: Iterable[Frame]) -> Iterator[tuple[Frame, int]]:
        """Results are matched by stamp, so one that fails to rise is moved on."""
        last, gap, shift = -1, NANOSECONDS // 10, 0
        for frame in frames:
            if last < 0:
                self._warm_up(frame)
            elif frame.stamp + shift <= last:
                shift = last + gap - frame.stamp
            else:
                gap = min(frame.stamp + shift - last, NANOSECONDS)
            last = frame.stamp + shift
            yield frame, last

    def _warm_up(self, frame: Frame) -> None:
        """Black frames until both directions are connected, then one more to clear the way."""
        black = Frame(np.zeros_like(frame.image), "black", 0, frame_id=frame.frame_id)
        self._pending.clear()
        self._exchange(black, time_ns(), PROBE_SECONDS)
        self._exchange(black, time_ns(), self._patience)

    def _exchange(self, frame: Frame, stamp: int, resend_after: float) -> Reply:
        message = self._message(frame, stamp)
        self._waiting_since = monotonic()
        self._send(frame, stamp, message)
        while not (reply := next(self._collect(resend_after), None)):
            self._pending.pop()
            self._send(frame, stamp, message)  # lost, or refused by the node's rate cap
        return reply

    def _keep_pace(self, stamped: Iterable[tuple[Frame, int]], rate: float) -> Iterator[Reply]:
        due = planned = lost = 0.0
        last = None
        for frame, stamp in stamped:
            message, now = self._message(frame, stamp), monotonic()
            if last is None:
                due = now
            else:
                pause = min((stamp - last) / NANOSECONDS, LONGEST_PAUSE_SECONDS) / rate
                # Catching up in a burst would cause drops that are not the node's fault.
                late = max(0, now - due - pause)
                due, planned, lost = due + pause + late, planned + pause, lost + late
                sleep(max(0, due - now))
            last = stamp
            if not self._pending:
                self._waiting_since = monotonic()
            self._send(frame, stamp, message)
            yield from self._collect(0)
            while len(self._pending) > max(MAX_PENDING_BYTES // frame.image.nbytes, 2):
                yield Reply(self._pending.popleft().frame)
        yield from self._collect(self._patience)
        while self._pending:
            yield Reply(self._pending.popleft().frame)
        if lost > 0.05 * planned:
            share = 100 * planned / (planned + lost)
            log.warning("This computer could play only %.0f%% of the pace asked for", share)

    def _message(self, frame: Frame, stamp: int) -> bytes:
        header = Header(frame_id=frame.frame_id or "camera")
        write_stamp(header, stamp)
        if self._link.image_topic.endswith(COMPRESSED):
            return bytes(serialize_message(jpeg_message(frame.image, header, JPEG_QUALITY)))
        return bytes(serialize_message(image_message(frame.image, header)))

    def _send(self, frame: Frame, stamp: int, message: bytes) -> None:
        self._pending.append(_Sent(frame, stamp, self._link.send(message)))

    def _collect(self, timeout: float) -> Iterator[Reply]:
        """Replies to the pending frames, until there are none or `timeout` seconds pass."""
        deadline = monotonic() + timeout
        while self._pending:
            try:
                answer = self._link.next_answer(deadline - monotonic())
            except Empty:
                self._link.check_alive()
                if monotonic() - self._waiting_since > SILENCE_SECONDS:
                    raise UwDetectorError(
                        f"the node on {self._link.image_topic} has not answered frame "
                        f"{self._pending[0].frame.name} in {SILENCE_SECONDS} s"
                    ) from None
                return
            if any(sent.stamp == answer.stamp for sent in self._pending):
                self._waiting_since = answer.arrival
                # The node answers in order, so it has passed over every earlier frame.
                while (sent := self._pending.popleft()).stamp != answer.stamp:
                    yield Reply(sent.frame)
                latency = answer.arrival - sent.time
                self._latency = latency
                yield Reply(sent.frame, answer.found, latency)
