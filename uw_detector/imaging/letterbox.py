"""Fits a frame into a network's input, and boxes back into the frame."""

from __future__ import annotations

import cv2
import numpy as np

from uw_detector.support.arrays import Floats, Image

PAD_VALUE = 114


def scaled_shape(height: int, width: int, scale: float) -> tuple[int, int]:
    return max(1, round(height * scale)), max(1, round(width * scale))


class Letterbox:
    """The fit of one frame shape. It reuses its canvas, so a result lasts until the next call."""

    def __init__(
        self,
        frame_shape: tuple[int, int],
        input_size: int,
        stride: int,
        fixed_shape: tuple[int, int] | None = None,
        centred: bool = False,
    ) -> None:
        height, width = frame_shape
        limits = fixed_shape or (input_size, input_size)
        scale = min(limits[0] / height, limits[1] / width)
        rows, columns = scaled_shape(height, width, scale)
        shape = fixed_shape or (rows + -rows % stride, columns + -columns % stride)
        top, left = ((shape[0] - rows) // 2, (shape[1] - columns) // 2) if centred else (0, 0)
        self._canvas = np.full((*shape, 3), PAD_VALUE, np.uint8)
        self._window = self._canvas[top : top + rows, left : left + columns]
        self._offset = np.array([left, top] * 2, np.float32)
        self._gain = np.array([width / columns, height / rows] * 2, np.float32)
        self._limit = np.array([width, height] * 2, np.float32)
        # The faster method rounds differently on ARM, unless the ratio is whole. A centred fit is
        # Ultralytics', and keeps its method.
        whole = height % rows == width % columns == 0
        self._method = cv2.INTER_LINEAR if whole or centred else cv2.INTER_LINEAR_EXACT

    def fit(self, frame: Image) -> Image:
        rows, columns = self._window.shape[:2]
        if frame.shape[:2] == (1, 1):  # OpenCV 4.5 takes one pixel for a number
            frame = frame.repeat(2, axis=0)
        cv2.resize(frame, (columns, rows), dst=self._window, interpolation=self._method)
        return self._canvas

    def to_frame(self, boxes: Floats) -> Floats:
        return np.clip((boxes - self._offset) * self._gain, 0, self._limit)
