"""Frames from bags, videos, streams and images."""

from __future__ import annotations

from pathlib import Path

from uw_detector.errors import UwDetectorError
from uw_detector.imaging.files import is_image_name
from uw_detector.recordings.bag import is_bag
from uw_detector.recordings.bag_frames import BagRecording
from uw_detector.recordings.bars import progress
from uw_detector.recordings.images import ImageRecording
from uw_detector.recordings.recording import Frame, Recording
from uw_detector.video.names import VIDEO_SUFFIXES, is_stream, without_secrets

__all__ = ["Frame", "Recording", "is_bag", "open_recording", "progress"]


def open_recording(path: Path | str, topic: str | None = None) -> Recording:
    """`topic` chooses among a bag's image topics."""
    if is_stream(str(path)):
        from uw_detector.recordings.stream import StreamRecording

        if topic:
            raise UwDetectorError(f"a stream has no topic {topic}")
        return StreamRecording(str(path))
    path = Path(path).expanduser()
    if not path.exists():
        raise UwDetectorError(f"{without_secrets(str(path))} does not exist")
    if is_bag(path):
        return BagRecording(path, topic)
    if topic:
        raise UwDetectorError(f"{path} is not a bag, so it has no topic {topic}")
    if path.is_dir() or is_image_name(path.name):
        return ImageRecording(path)
    if path.suffix.lower() in VIDEO_SUFFIXES:
        from uw_detector.recordings.video import VideoRecording

        return VideoRecording(path)
    raise UwDetectorError(f"{path} is not a bag, a video, an image or a folder of images")
