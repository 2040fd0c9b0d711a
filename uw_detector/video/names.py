"""What a file's suffix, a stream's address or a message's format says about a video."""

from __future__ import annotations

import re
from urllib.parse import urlsplit

from uw_detector.errors import UwDetectorError

VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts"),
    *(".wmv", ".asf", ".flv", ".ogv", ".mxf", ".h264", ".264", ".h265", ".hevc", ".mjpeg", ".mjpg"),
)
WRITTEN_SUFFIXES = (".mp4", ".mov", ".mkv", ".avi")
# Formats name a codec or its encoder: h264, H.265, libx264, hevc_nvenc, "hevc;nv12;bgr8".
CODECS = {"h264": re.compile(r"[hx]\.?264|\bavc"), "hevc": re.compile(r"[hx]\.?265|hevc")}
SECRET_VALUE = re.compile(r"((?:pass\w*?|pwd?|token|secret|key|auth)=)[^&\s]*", re.IGNORECASE)


def codec_named(format: str) -> str | None:
    return next((name for name, pattern in CODECS.items() if pattern.search(format.lower())), None)


def is_stream(source: str) -> bool:
    return "://" in source or source.lower().endswith(".sdp")


def without_secrets(text: str) -> str:
    """All from a `://` to its last `@` is hidden, since a password may hold any character."""
    return SECRET_VALUE.sub(r"\1***", re.sub(r"(?s)(:/+)(?:(?!://).)*@", r"\1***@", text))


def check_stream(address: str) -> None:
    if "://" not in address and address.lower().endswith(".sdp"):
        return
    try:
        parts = urlsplit(address)
        is_known = bool(parts.port) if parts.scheme == "udp" else parts.scheme == "rtsp"
        if is_known and parts.port != 0 and (parts.hostname or parts.scheme == "udp"):
            return
    except ValueError:  # its message may quote a password
        pass
    raise UwDetectorError(
        "a stream must be udp://ADDRESS:PORT, rtsp://... or an SDP file, with a password's "
        f"special characters percent-encoded, not {without_secrets(address)!r}"
    )
