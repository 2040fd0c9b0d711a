"""What a model file expects as input, and what its outputs mean."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from uw_detector.detections import Detections
from uw_detector.model.info import METADATA_KEY, ModelInfo, Signature
from uw_detector.model.native import NativeCodec
from uw_detector.model.ultralytics import UltralyticsCodec
from uw_detector.support.arrays import Array, Floats, Image


class Codec(Protocol):
    class_names: tuple[str, ...]
    score_threshold: float
    input_size: int
    stride: int
    fixed_shape: tuple[int, int] | None
    centred: bool

    def encode(self, canvas: Image) -> Array:
        """The input tensor for a letterboxed frame."""

    def decode(
        self, outputs: Sequence[Array], canvas_shape: tuple[int, int], thresholds: Floats
    ) -> Detections:
        """The objects that reach their class's threshold, best first, in canvas pixels."""


def codec_of(signature: Signature) -> Codec:
    if METADATA_KEY in signature.metadata:
        return NativeCodec(ModelInfo.from_metadata(signature.metadata), signature)
    return UltralyticsCodec(signature)
