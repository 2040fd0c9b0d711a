"""Our own models: raw pixels in; class logits and distances to the box's sides out."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from uw_detector.detections import Detections
from uw_detector.errors import UwDetectorError
from uw_detector.model.info import ONE_TO_ONE, STRIDES, ModelInfo, Signature
from uw_detector.model.selection import (
    FAINT,
    best_classes,
    suppress,
    vote,
    voter_thresholds,
    without_spare_faint,
)
from uw_detector.support.arrays import Array, Floats, Image


@lru_cache(maxsize=16)
def anchor_points(height: int, width: int) -> Floats:
    """A x 3: each output cell's centre (x, y) and stride, finest level first, row by row."""
    levels = []
    for stride in STRIDES:
        y, x = (np.mgrid[: height // stride, : width // stride].reshape(2, -1) + 0.5) * stride
        levels.append(np.stack([x, y, np.full_like(x, stride)], axis=1))
    return np.concatenate(levels).astype(np.float32)


def _expected_distances(bins: Floats) -> Floats:
    """N x 4 x bins -> N x 4, in strides. A single bin is the distance itself."""
    if bins.shape[2] == 1:
        return np.maximum(bins[..., 0], 0)
    weights = np.exp(bins - bins.max(axis=2, keepdims=True))
    mean: Floats = weights @ np.arange(bins.shape[2], dtype=np.float32) / weights.sum(axis=2)
    return mean


class NativeCodec:
    stride = STRIDES[-1]
    centred = False

    def __init__(self, info: ModelInfo, signature: Signature) -> None:
        self._info = info
        self.class_names = info.class_names
        self.score_threshold = info.score_threshold
        self.input_size = info.input_size
        _, height, width, _ = signature.input_shape
        self.fixed_shape = (height, width) if height and width else None

    def encode(self, canvas: Image) -> Array:
        return canvas[None]

    def decode(
        self, outputs: Sequence[Array], canvas_shape: tuple[int, int], thresholds: Floats
    ) -> Detections:
        logits, distances = outputs[0][0], outputs[1][0]
        if len(logits) != len(thresholds):
            raise UwDetectorError(f"it scores {len(logits)} classes, but names {len(thresholds)}")
        one_to_one = self._info.head == ONE_TO_ONE
        lowest = thresholds if one_to_one else voter_thresholds(thresholds)
        # Thresholds become logits, so that only the few anchors that pass are ever decoded.
        with np.errstate(divide="ignore", over="ignore"):
            faint = np.log(FAINT / (1 - FAINT))
            anchors, class_ids = best_classes(logits, np.log(lowest / (1 - lowest)), faint)
            scores = 1 / (1 + np.exp(-logits[class_ids, anchors]))
        points = anchor_points(*canvas_shape)[anchors]
        bins = distances[:, anchors].T.reshape(len(anchors), 4, len(distances) // 4)
        reach = _expected_distances(bins) * points[:, 2:]
        boxes = np.hstack([points[:, :2] - reach[:, :2], points[:, :2] + reach[:, 2:]])
        found = Detections(boxes, scores, class_ids)
        if one_to_one:
            return without_spare_faint(found)
        winners = suppress(found[scores >= thresholds[class_ids]], self._info.nms_iou)
        return vote(winners, found, self._info.nms_iou)
