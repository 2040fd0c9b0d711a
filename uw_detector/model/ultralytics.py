"""Detection models that Ultralytics exported to ONNX."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence

import cv2
import numpy as np

from uw_detector.detections import Detections
from uw_detector.errors import UwDetectorError
from uw_detector.model.info import Signature
from uw_detector.model.selection import best_classes, suppress
from uw_detector.options import DEFAULT_INPUT_SIZE
from uw_detector.support.arrays import Array, Floats, Image

NMS_IOU = 0.7
ROW_LENGTH = 6  # x1, y1, x2, y2, score, class
CURE = "export a detection model with `yolo export format=onnx batch=1`, or `uw-detector export`"


class UltralyticsCodec:
    """Reads both outputs: 1 x (4 + classes) x anchors for NMS, and 1 x rows x 6 end to end."""

    centred = True
    score_threshold = 0.25
    input_size = DEFAULT_INPUT_SIZE

    def __init__(self, signature: Signature) -> None:
        metadata = signature.metadata
        try:
            names = ast.literal_eval(metadata["names"])
            self.class_names = tuple(str(names[index]) for index in range(len(names)))
            self.stride = int(metadata.get("stride", 32))
        except (LookupError, SyntaxError, TypeError, ValueError) as error:
            raise UwDetectorError(f"it holds no class names: {CURE}") from error
        if (task := metadata.get("task", "detect")) != "detect":
            raise UwDetectorError(f"its task is {task!r}: {CURE}")
        if re.search("rt-?detr", metadata.get("head", "") + metadata.get("description", ""), re.I):
            raise UwDetectorError("it is an RT-DETR, whose boxes mean something else: use a YOLO")
        shape = signature.input_shape
        if len(shape) != 4 or shape[0] not in (1, None) or shape[1] != 3:
            raise UwDetectorError(f"its input is {shape}, not one colour image: {CURE}")
        self._input_type = signature.input_type
        self.fixed_shape = (shape[2], shape[3]) if shape[2] and shape[3] else None

    def encode(self, canvas: Image) -> Array:
        tensor = np.empty((1, 3, *canvas.shape[:2]), self._input_type)
        for plane, channel in zip(tensor[0, ::-1], cv2.split(canvas), strict=True):
            np.divide(channel, np.float32(255), out=plane)
        return tensor

    def decode(
        self, outputs: Sequence[Array], canvas_shape: tuple[int, int], thresholds: Floats
    ) -> Detections:
        shapes = [output.shape for output in outputs]
        if len(shapes) == 1 and len(shapes[0]) == 3:
            table = outputs[0][0].astype(np.float32, copy=False)
            # No anchor grid has 6 cells, so the two layouts cannot be mistaken for each other.
            if table.shape[1] == ROW_LENGTH:
                return self._read_rows(table, thresholds)
            if table.shape[0] == 4 + len(self.class_names):
                return self._read_anchors(table, thresholds)
        raise UwDetectorError(f"its outputs have the unknown layout {shapes}: {CURE}")

    def _read_rows(self, rows: Floats, thresholds: Floats) -> Detections:
        class_ids = rows[:, 5].astype(np.int64)
        if not ((class_ids == rows[:, 5]) & (class_ids >= 0) & (class_ids < len(thresholds))).all():
            raise UwDetectorError(f"its output's last column is not a class: {CURE}")
        if 0 < np.abs(rows[:, :4]).max(initial=0) <= 1:
            raise UwDetectorError(f"its boxes are not in pixels: {CURE}")
        found = Detections(rows[:, :4], rows[:, 4], class_ids)
        found = found[found.scores >= thresholds[class_ids]]
        return found[np.argsort(-found.scores, kind="stable")]

    def _read_anchors(self, table: Floats, thresholds: Floats) -> Detections:
        anchors, class_ids = best_classes(table[4:], thresholds)
        centres, halves = table[:2, anchors].T, table[2:4, anchors].T / 2
        boxes = np.hstack([centres - halves, centres + halves])
        return suppress(Detections(boxes, table[4 + class_ids, anchors], class_ids), NMS_IOU)
