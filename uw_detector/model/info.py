"""The metadata that travels inside each of our model files."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from uw_detector.errors import UwDetectorError
from uw_detector.model.architecture_names import current_name
from uw_detector.options import DEFAULT_INPUT_SIZE

METADATA_KEY = "uw_detector"
FORMAT_VERSION = 3
STRIDES = (8, 16, 32)
ONE_TO_MANY, ONE_TO_ONE = HEADS = ("one-to-many", "one-to-one")


@dataclass(frozen=True)
class Signature:
    """What a model file says of itself."""

    metadata: Mapping[str, str]
    input_shape: tuple[int | None, ...] = (1, None, None, 3)  # None where any size will do
    input_type: str = "uint8"


@dataclass(frozen=True)
class ModelInfo:
    """All that is needed to run a model, besides its weights. See docs/formats.md."""

    architecture: str
    class_names: tuple[str, ...]
    head: str = ONE_TO_MANY
    score_threshold: float = 0.25
    nms_iou: float = 0.5
    input_size: int = DEFAULT_INPUT_SIZE
    precision: str = "float"
    input: str = "uint8 NHWC BGR"
    output: str = "logits, distances"
    training: dict[str, Any] = field(default_factory=dict)

    def to_metadata(self) -> dict[str, str]:
        return {METADATA_KEY: json.dumps({"format_version": FORMAT_VERSION, **asdict(self)})}

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str]) -> ModelInfo:
        try:
            values = json.loads(metadata[METADATA_KEY])
            version = values.pop("format_version")
            if version > FORMAT_VERSION:
                raise UwDetectorError(
                    f"it has model format {version} and this release reads up to "
                    f"{FORMAT_VERSION}: upgrade uw_detector"
                )
            values["architecture"] = current_name(values["architecture"], version)
            return cls(**{**values, "class_names": tuple(values["class_names"])})
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise UwDetectorError("its uw_detector metadata is missing or damaged") from error
