"""The labelled bag, a stored format: see docs/recordings.md."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass

from uw_detector.errors import UwDetectorError

FORMAT_VERSION = 2
IMAGE_TOPIC = "/camera/image_raw"
TRUTH_TOPIC = "/ground_truth"
INFO_TOPIC = "/ground_truth/info"


@dataclass(frozen=True)
class FrameInfo:
    """What Detection2DArray has no place for.

    Every frame has its own, so that any part of a bag that was split or trimmed scores alone.
    """

    stamp: int
    name: str
    class_names: list[str]
    areas: list[float] | None
    frames: int = 0  # that the whole bag should have; 0 in format 1
    left_out: int = 0  # the data set's own faults

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)})

    @classmethod
    def from_json(cls, text: str) -> FrameInfo:
        try:
            values = json.loads(text)
            if (version := values.pop("format_version")) > FORMAT_VERSION:
                raise UwDetectorError(
                    f"the bag's labels have format {version} and this release reads up to "
                    f"{FORMAT_VERSION}: upgrade uw_detector"
                )
            return cls(**values)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise UwDetectorError(f"the bag's {INFO_TOPIC} is damaged") from error
