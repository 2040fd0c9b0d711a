"""1080p H.264 for the benchmarks: a real frame, panning, at a camera's bit rate."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np

REPOSITORY = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("UW_DETECTOR_DATA", REPOSITORY.parent / "shared" / "data"))
sys.path.append(str(REPOSITORY / "test"))

from senders import encoded, ffmpeg, free_port, rtp_sender  # noqa: E402

__all__ = ["DATA", "free_port", "moving_packets", "rtp_sender", "write_clip"]


def moving_packets(frames: int) -> list[bytes]:
    frame = cv2.resize(cv2.imread(str(DATA / "frames" / "001026.jpg")), (1920, 1080))
    moving = [np.roll(frame, 8 * step, axis=1) for step in range(frames)]
    return [data for _, data in encoded(moving, gop=30, bitrate=10_000)]


def write_clip(path: Path, seconds: int) -> Path:
    bare = path.with_suffix(".h264")
    bare.write_bytes(b"".join(moving_packets(60)) * (seconds // 2))
    subprocess.run(ffmpeg("-r", 30, "-i", bare, "-c", "copy", path), check=True)
    return path
