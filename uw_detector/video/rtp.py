"""H.264 and H.265 over RTP (RFC 6184 and RFC 7798), with or without an SDP file.

FFmpeg's receiver needs to be told the codec, also takes the next port, which is often a second
camera's, and does not say when packets were lost.
"""

from __future__ import annotations

import base64
import ipaddress
import re
import socket
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from uw_detector.errors import UwDetectorError
from uw_detector.video.h264 import START_CODE
from uw_detector.video.names import codec_named

HEADER = struct.Struct(">BBHII")  # flags, marker and payload type, sequence, time, sender
RECEIVE_BUFFER = 2**23
MAX_UNIT_BYTES, MAX_SDP_BYTES = 2**25, 2**16
REORDERED = 16  # packets that may overtake a late one before it counts as lost
FIRST_DYNAMIC_TYPE, RTCP = 96, range(200, 208)
# A sequence parameter set's header, which no unit of the other codec is likely to begin with.
SIGNS = {"h264": re.compile(rb"[\x27\x47\x67]"), "hevc": re.compile(rb"\x42\x01")}


class Unit(NamedTuple):
    """One picture's data, in Annex B's form."""

    codec: str
    data: bytes
    after_loss: bool = False


class Session(NamedTuple):
    host: str
    port: int
    codec: str | None = None
    parameter_sets: bytes = b""


def session_of(address: str) -> Session:
    if "://" in address:
        parts = urlsplit(address)
        return Session(parts.hostname or "0.0.0.0", parts.port or 0)
    try:
        with Path(address).expanduser().open(encoding="utf-8-sig", errors="replace") as file:
            return _described(file.read(MAX_SDP_BYTES))
    except (OSError, ValueError) as error:
        raise UwDetectorError(f"cannot use the SDP file {address}: {error}") from error


def _described(text: str) -> Session:
    """It can only name a port to listen on: nothing in it is fetched or opened."""
    common, *media = re.split(r"(?im)^\s*m=", text)
    video = next((part for part in media if part.lower().startswith("video")), "")
    port = re.match(r"(?i)video\s+(\d+)\s+RTP/AVPF?\s", video)
    named = re.search(r"(?i)a=rtpmap:\s*\d+\s+(\S+)", video)
    if not (port and 0 < int(port[1]) < 2**16 and named and (codec := codec_named(named[1]))):
        raise ValueError("it must describe H.264 or H.265 video, over RTP/AVP on a port")
    place = re.search(r"(?im)^\s*c=IN\s+IP([46])\s+([^\s/]+)", video + "\n" + common)
    group = place[2] if place and re.match(r"(?i)2(2[4-9]|3\d)\.|ff", place[2]) else None
    host = group or ("::" if place and place[1] == "6" else "0.0.0.0")
    if place and re.fullmatch(r"127\.[\d.]+|::1", place[2]):
        host = place[2]
    encoded = ",".join(re.findall(r"(?i)sprop-(?:parameter-sets|[vsp]ps)=([^;\s]+)", video))
    sets = (START_CODE + base64.b64decode(it + "==") for it in encoded.split(",") if it)
    return Session(host, int(port[1]), codec, b"".join(sets))


@contextmanager
def listening(session: Session) -> Iterator[socket.socket]:
    family, kind, _, _, place = socket.getaddrinfo(
        session.host, session.port, type=socket.SOCK_DGRAM
    )[0]
    with socket.socket(family, kind) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, RECEIVE_BUFFER)
        if (group := ipaddress.ip_address(place[0])).is_multicast:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            option = (
                (socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP)
                if group.version == 4
                else (socket.IPPROTO_IPV6, socket.IPV6_JOIN_GROUP)
            )
            listener.setsockopt(*option, group.packed + bytes(4))
        listener.bind(place)
        yield listener


class Assembler:
    """Puts a sender's packets in order, and joins them into units."""

    def __init__(self, session: Session, on_unit: Callable[[Unit], None]) -> None:
        self._session, self._on_unit = session, on_unit
        self._sender: int | None = None
        self._expected = self._late = 0
        self._restart(0)

    def add(self, packet: bytes) -> None:
        """Raises ValueError for a datagram that is not RTP video."""
        if len(packet) <= HEADER.size or packet[0] >> 6 != 2:
            raise ValueError("what arrives is not RTP")
        flags, kind, sequence, time, sender = HEADER.unpack_from(packet)
        if kind in RTCP:
            return
        if kind & 0x7F < FIRST_DYNAMIC_TYPE:
            raise ValueError("what arrives is not H.264 or H.265")
        start = HEADER.size + 4 * (flags & 0x0F)
        if flags & 0x10:
            start += 4 + 4 * int.from_bytes(packet[start + 2 : start + 4], "big")
        payload = packet[start : len(packet) - (packet[-1] if flags & 0x20 else 0)]
        ahead = (sequence - self._expected + 2**15) % 2**16 - 2**15
        if sender != self._sender or abs(ahead) > 64 * REORDERED:
            self._sender = sender
            self._restart(sequence)
        elif ahead < 0:
            self._late += 1  # a few are stragglers; many are a sender that has started again
            if self._late <= REORDERED:
                return
            self._restart(sequence)
        self._late, self._early[sequence] = 0, (payload, time, kind >= 0x80)
        if len(self._early) > REORDERED:
            self._expected = min(self._early, key=lambda it: (it - self._expected) % 2**16)
            self._torn = self._lost = True
        while self._expected in self._early:
            self._join(*self._early.pop(self._expected))
            self._expected = (self._expected + 1) % 2**16

    def _restart(self, sequence: int) -> None:
        self._expected, self._late, self._time = sequence, 0, -1
        self._early: dict[int, tuple[bytes, int, bool]] = {}
        self._codec, self._sets = self._session.codec, self._session.parameter_sets
        self._data, self._torn, self._lost = bytearray(), False, True

    def _join(self, payload: bytes, time: int, is_last: bool) -> None:
        if time != self._time and self._data:
            self._deliver()
        self._time = time
        self._codec = self._codec or _codec_of(payload)
        if self._codec and len(payload) >= 2:
            self._data += _unpacked(payload, self._codec)
        if is_last or len(self._data) > MAX_UNIT_BYTES:
            self._deliver()
            self._torn = False

    def _deliver(self) -> None:
        """A unit that lacks a packet is passed on empty, so that it is counted."""
        data, self._data = bytes(self._data), bytearray()
        if self._torn or not self._codec or not data.startswith(START_CODE):
            self._on_unit(Unit(self._codec or "h264", b"", True))
        else:
            self._on_unit(Unit(self._codec, self._sets + data, self._lost))
            self._sets = b""
        self._lost = False


def _codec_of(payload: bytes) -> str | None:
    for codec, sign in SIGNS.items():
        if any(sign.match(unit) for unit in _unpacked(payload, codec).split(START_CODE)[1:]):
            return codec
    # H.265 opens with its video parameter set, which must not be passed over.
    return "hevc" if payload.startswith(b"\x40\x01") else None


def _unpacked(payload: bytes, codec: str) -> bytes:
    """A packet holds one NAL unit, several, or a fragment of one."""
    if len(payload) < 2:
        return b""
    if codec == "h264":
        kind, size, several, fragment = payload[0] & 0x1F, 1, 24, 28
    else:
        kind, size, several, fragment = payload[0] >> 1 & 0x3F, 2, 48, 49
    if kind == fragment:
        if len(payload) <= size or not payload[size] & 0x80:
            return payload[size + 1 :]
        own = payload[size]
        first = (
            payload[0] & 0xE0 | own & 0x1F if size == 1 else payload[0] & 0x81 | (own & 0x3F) << 1
        )
        return START_CODE + bytes([first]) + payload[1:size] + payload[size + 1 :]
    if kind != several:
        return START_CODE + payload
    units, start = [], size
    while start + 2 < len(payload):
        end = start + 2 + int.from_bytes(payload[start : start + 2], "big")
        units.append(START_CODE + payload[start + 2 : end])
        start = end
    return b"".join(units)
