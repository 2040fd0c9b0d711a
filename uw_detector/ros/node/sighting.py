"""What the node has found in one frame, as tracking, positions and annotation take it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from std_msgs.msg import Header

from uw_detector.detections import Detections
from uw_detector.imaging.compressed import Pixels
from uw_detector.messages import NANOSECONDS
from uw_detector.ros.node.settings import Settings

if TYPE_CHECKING:
    from uw_detector.scene.tracking import Tracked


class VideoFrame(NamedTuple):
    """What stands for an image message when a camera sends video."""

    header: Header
    pixels: Pixels | None
    fault: str = ""  # why there are none


class Moment(NamedTuple):
    stamp: int  # nanoseconds; zero where the sender leaves it unset
    arrival: float  # seconds, by the steady clock

    def after(self, other: Moment) -> float:
        """Seconds, by the stamps if both have one."""
        if self.stamp and other.stamp:
            return (self.stamp - other.stamp) / NANOSECONDS
        return self.arrival - other.arrival


class Sighting(NamedTuple):
    """It holds no pixels, so it may wait for a depth image or a transform."""

    header: Header
    moment: Moment
    size: tuple[int, int]  # the width and height that the boxes refer to
    found: Detections
    class_names: Sequence[str]
    settings: Settings  # as they were when the frame was taken up
    ids: Sequence[str] | None = None  # of the animals
    tracked: Tracked | None = None
