"""The detector and the settings that one frame is processed against."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, NamedTuple

from uw_detector.detections import Detections
from uw_detector.detector import Detector, StageTimes
from uw_detector.errors import UwDetectorError
from uw_detector.imaging.compressed import Picture, stored_size
from uw_detector.imaging.encodings import BitDepth
from uw_detector.messages import read_picture
from uw_detector.ros.node.settings import Settings
from uw_detector.ros.node.sighting import VideoFrame


class Snapshot(NamedTuple):
    """A parameter change replaces it whole, so none can reach half of a frame."""

    detector: Detector
    settings: Settings

    @classmethod
    def load(cls, settings: Settings) -> Snapshot:
        return cls(Detector(**settings.loading(), **settings.tuning()), settings)

    def decode(self, message: Any, depth: BitDepth | None = None) -> Picture:
        if isinstance(message, VideoFrame):
            return read_picture(message, long_side=self.detector.video_side)
        long_side = self.detector.input_size if self.settings.reduce_jpeg else None
        if long_side and hasattr(message, "format"):
            with suppress(UwDetectorError):  # decoding says it better
                if self.detector.uses_tiles(*stored_size(bytes(message.data))):
                    long_side = None
        return read_picture(message, depth, long_side)

    def detect(self, picture: Picture, video: bool = False) -> tuple[Detections, StageTimes]:
        """In the camera's pixels."""
        found, stages = self.detector.timed(picture.image, video)
        return picture.to_source(found), stages
