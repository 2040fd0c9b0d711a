"""Video files, read and written through OpenCV's FFmpeg."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import cast

import cv2

from uw_detector.errors import UwDetectorError
from uw_detector.imaging.encodings import check_size
from uw_detector.recordings.recording import Frame, Recording, Stored, frame_name, steady_stamp
from uw_detector.support.arrays import Image

# FFmpeg opens much else, such as text files and playlists that point at a network.
VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts"),
    *(".wmv", ".asf", ".flv", ".ogv", ".mxf", ".h264", ".264", ".h265", ".hevc", ".mjpeg", ".mjpg"),
)
CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}
MAX_FPS = 1000
SIDES = (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)
SHORTFALL_SECONDS = 1  # some containers only estimate their length


class VideoRecording(Recording):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with _capture(path) as video:
            check_size(*(int(video.get(side)) for side in SIDES))
            fps, length = video.get(cv2.CAP_PROP_FPS), video.get(cv2.CAP_PROP_FRAME_COUNT)
        self.fps = fps if 0 < fps <= MAX_FPS else self.fps
        self.length = int(length) if length > 0 else None

    def _stored(self) -> Iterator[Stored]:
        index, stamp = 0, -1
        with _capture(self.path) as video:
            while video.grab():
                stated = round(video.get(cv2.CAP_PROP_POS_MSEC) * 1e6)
                stamp = stated if stated > stamp else stamp + steady_stamp(1, self.fps)
                yield Stored(name := frame_name(index), partial(_retrieve, video, name, stamp))
                index += 1
        played = max(index / self.fps, stamp / 1e9)
        self.cut = played + SHORTFALL_SECONDS < (self.length or 0) / self.fps


def _retrieve(video: cv2.VideoCapture, name: str, stamp: int) -> Frame:
    whole, image = video.retrieve()
    if not whole:
        raise UwDetectorError("it cannot be decoded")
    return Frame(cast(Image, image), name, stamp)


@contextmanager
def _capture(path: Path) -> Iterator[cv2.VideoCapture]:
    video = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
    try:
        if not video.isOpened():
            raise UwDetectorError(f"{path} is not a readable video: it may be cut short")
        yield video
    finally:
        video.release()


@contextmanager
def video_writer(path: Path, fps: float) -> Iterator[Callable[[Image], None]]:
    """Yields a function that adds a frame. Frames of another size are fitted to the first."""
    video = cv2.VideoWriter()
    size, written = (0, 0), 0

    def write(image: Image) -> None:
        nonlocal size, written
        if not written:
            height, width = image.shape[:2]
            size = width + width % 2, height + height % 2  # the codecs need even sides
            codec = cv2.VideoWriter.fourcc(*CODECS[path.suffix.lower()])
            if not video.open(str(path.absolute()), cv2.CAP_FFMPEG, codec, round(fps, 2), size):
                raise UwDetectorError(f"OpenCV cannot write the video {path.name}")
        video.write(image if image.shape[1::-1] == size else cv2.resize(image, size))
        written += 1

    try:
        yield write
    finally:
        video.release()
    # OpenCV says nothing when the disk fills.
    with suppress(UwDetectorError):
        if not written or (VideoRecording(path).length or 0) >= written:
            return
    raise UwDetectorError(f"the video {path.name} is incomplete: is the disk full?")
