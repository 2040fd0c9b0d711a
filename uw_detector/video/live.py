"""Decodes a camera's packets as they come, on a thread of its own, and never falls behind."""

from __future__ import annotations

import threading
from collections.abc import Callable
from queue import SimpleQueue
from time import monotonic
from typing import Generic, TypeVar

import av

from uw_detector.video.decoder import Decoder
from uw_detector.video.rtp import Unit

T = TypeVar("T")
MAX_DELAY = 0.5  # seconds that a packet may wait; past that, all that wait are given up


class LiveDecoder(Generic[T]):
    """`on_picture` gets each packet's tag, and its picture or else None."""

    def __init__(self, on_picture: Callable[[T, av.VideoFrame | None], None]) -> None:
        self._on_picture = on_picture
        self._waiting: SimpleQueue[tuple[Unit, T, float] | None] = SimpleQueue()
        self._closed = False
        threading.Thread(target=self._run, name="decoder", daemon=True).start()

    def add(self, unit: Unit, tag: T) -> None:
        self._waiting.put((unit, tag, monotonic()))

    def close(self) -> None:
        self._closed = True
        self._waiting.put(None)

    def _run(self) -> None:
        decoders: dict[str, Decoder[T]] = {}
        behind = gave_up = False
        while (item := self._waiting.get()) and not self._closed:
            (codec, data, after_loss), tag, arrival = item
            behind = (behind or monotonic() - arrival > MAX_DELAY) and not self._waiting.empty()
            if behind:
                gave_up = True
                self._on_picture(tag, None)
                continue
            if codec not in decoders:
                decoders = {codec: Decoder.of_packets(codec)}
            for picture in decoders[codec].decode_bytes(data, tag, after_loss or gave_up):
                self._on_picture(*picture)
            gave_up = False
