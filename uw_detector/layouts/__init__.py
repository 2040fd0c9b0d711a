"""What a model file expects as input, and what its outputs mean."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from uw_detector.arrays import Array, Floats, Image
from uw_detector.backends import Signature
from uw_detector.detections import Detections
from uw_detector.layouts.native import NativeLayout
from uw_detector.layouts.ultralytics import UltralyticsLayout
from uw_detector.model_info import METADATA_KEY, ModelInfo


class Layout(Protocol):
    class_names: tuple[str, ...]
    score_threshold: float
    stride: int
    fixed_shape: tuple[int, int] | None
    centred: bool

    def encode(self, canvas: Image) -> Array:
        """The input tensor for a letterboxed frame."""

    def decode(
        self, outputs: Sequence[Array], canvas_shape: tuple[int, int], thresholds: Floats
    ) -> Detections:
        """The objects that reach their class's threshold, best first, in canvas pixels."""


def layout_of(signature: Signature) -> Layout:
    if METADATA_KEY in signature.metadata:
        return NativeLayout(ModelInfo.from_metadata(signature.metadata), signature)
    return UltralyticsLayout(signature)
