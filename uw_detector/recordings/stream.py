"""A camera's live stream as a recording, which lasts until it is stopped."""

from __future__ import annotations

import logging
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from time import monotonic, time_ns

import av

from uw_detector.recordings.recording import Recording, Stored, frame_name
from uw_detector.recordings.video import video_frame
from uw_detector.video.converter import Converter
from uw_detector.video.live import LiveDecoder
from uw_detector.video.names import without_secrets
from uw_detector.video.stream import POLL_SECONDS, Receiver

USUAL_FPS = 30.0
COMPLAINT_SECONDS = 5.0

log = logging.getLogger(__name__)


class StreamRecording(Recording):
    """A reader that is slower than the camera gets the newest frame, stamped as it was decoded."""

    live = video = True

    def __init__(self, address: str) -> None:
        super().__init__(Path(without_secrets(address)))
        self.fps = USUAL_FPS
        self._decoder: LiveDecoder[None]
        self._receiver = Receiver(address, lambda unit: self._decoder.add(unit, None))

    def _stored(self) -> Iterator[Stored]:
        newest: deque[tuple[int, int, av.VideoFrame | None]] = deque(maxlen=1)
        arrived, convert, count, joined = threading.Event(), Converter(), 0, False

        def keep(_: None, picture: av.VideoFrame | None) -> None:
            nonlocal count, joined
            if picture:
                joined = True
                newest.append((count, time_ns(), picture))
                arrived.set()
            self.skipped += joined and not picture
            count += joined

        self._decoder, heard = LiveDecoder(keep), monotonic()
        self._receiver.open()
        with closing(self._decoder), closing(self._receiver):
            while not self.stopped:
                arrived.wait(POLL_SECONDS)
                arrived.clear()
                if newest:
                    (number, stamp, picture), heard = newest.pop(), monotonic()
                    pixels, name = picture and partial(convert, picture), frame_name(number)
                    yield Stored(name, partial(video_frame, pixels, name, stamp))
                elif monotonic() - heard > COMPLAINT_SECONDS:
                    log.warning("No frames: %s", self._receiver.problem)
                    heard = monotonic()
