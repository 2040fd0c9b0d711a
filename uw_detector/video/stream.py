"""Receives a camera's stream, and connects again for as long as it is open."""

from __future__ import annotations

import threading
from collections.abc import Callable
from time import monotonic

import av

from uw_detector.errors import UwDetectorError
from uw_detector.video import rtp
from uw_detector.video.names import CODECS, check_stream, without_secrets

RETRY_SECONDS, POLL_SECONDS = 0.5, 0.1
RTSP_TIMEOUT = 3.0  # seconds of silence after which a connection counts as dead
MAX_DATAGRAM = 2**16
RTSP_OPTIONS = {
    "protocol_whitelist": "rtsp,tcp,udp,rtp",
    "rtsp_flags": "prefer_tcp",
    "allowed_media_types": "video",
    # The description names the codec, so no frames need to be held back and examined.
    "probesize": "32",
    "fpsprobesize": "0",
}


class Receiver:
    """`on_unit` runs on its thread. `problem` says why nothing arrives, and holds no password."""

    def __init__(self, address: str, on_unit: Callable[[rtp.Unit], None]) -> None:
        check_stream(address)
        self._address, self._on_unit = address, on_unit
        self._session = None if address.lower().startswith("rtsp:") else rtp.session_of(address)
        self.name = without_secrets(address)
        self.problem = self._silence = f"nothing arrives on {self.name}"
        self._closed = threading.Event()

    def open(self) -> None:
        self._closed = threading.Event()
        threading.Thread(target=self._run, args=[self._closed], name="stream", daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _run(self, closed: threading.Event) -> None:
        while not closed.is_set():
            try:
                self._listen(self._session, closed) if self._session else self._connect(closed)
            except Exception as error:  # a camera's fault must never end the attempts
                # FFmpeg's whole message would quote the address.
                cause = getattr(error, "strerror", None) or without_secrets(str(error))
                self.problem = f"cannot receive {self.name}: {cause}"
            closed.wait(RETRY_SECONDS)

    def _listen(self, session: rtp.Session, closed: threading.Event) -> None:
        assembler, refused = rtp.Assembler(session, self._on_unit), 0.0
        with rtp.listening(session) as listener:
            listener.settimeout(POLL_SECONDS)
            while not closed.is_set():
                try:
                    assembler.add(listener.recv(MAX_DATAGRAM))
                except ValueError as error:
                    self.problem, refused = f"on {self.name}, {error}", monotonic()
                except TimeoutError:
                    if monotonic() - refused > RTSP_TIMEOUT:
                        self.problem = self._silence

    def _connect(self, closed: threading.Event) -> None:
        address = "rtsp" + self._address[len("rtsp") :]
        with av.open(address, "r", "rtsp", RTSP_OPTIONS, timeout=RTSP_TIMEOUT) as container:
            stream = next(iter(container.streams.video), None)
            context = stream and stream.codec_context
            if not context or context.name not in CODECS:
                raise UwDetectorError("it offers no H.264 or H.265 video")
            sets, self.problem = context.extradata or b"", self._silence
            for number, packet in enumerate(container.demux(stream)):
                if closed.is_set():
                    return
                if packet.size:
                    data = b"" if packet.is_corrupt else sets + bytes(packet)
                    self._on_unit(rtp.Unit(context.name, data, number == 0))
                    sets = b""
        raise UwDetectorError("the camera ended the stream")
