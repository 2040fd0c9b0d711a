"""Boxes and captions on a frame."""

from __future__ import annotations

from collections.abc import Sequence

import cv2

from uw_detector.detections import Detections
from uw_detector.support.arrays import Image

# BGR, by class id. Bright and mostly warm, to stand out in blue and green water.
COLOURS = (
    (0, 159, 255),
    (255, 130, 255),
    (66, 240, 255),
    (255, 255, 255),
    (110, 110, 255),
    (255, 215, 130),
    (150, 255, 170),
    (255, 170, 190),
)
FONT = cv2.FONT_HERSHEY_SIMPLEX
INK = (0, 0, 0)


def class_colour(class_id: int) -> tuple[int, int, int]:
    return COLOURS[class_id % len(COLOURS)]


def draw(
    image: Image,
    detections: Detections,
    class_names: Sequence[str],
    labels: Sequence[str] | None = None,
    colour: tuple[int, int, int] | None = None,
) -> Image:
    """A copy of `image` with the boxes on it.

    `labels` replace the captions, which are class and score; `colour` replaces the classes' own.
    """
    canvas: Image = image.copy()
    zoom = max(1.0, max(image.shape[:2]) / 960)
    font_scale, pen = 0.42 * zoom, round(zoom)
    for row in reversed(range(len(detections))):  # the best ends up on top
        class_id = int(detections.class_ids[row])
        paint = colour or class_colour(class_id)
        left, top, right, bottom = (round(side) for side in detections.boxes[row].tolist())
        cv2.rectangle(canvas, (left, top), (right, bottom), paint, pen + 1)
        if labels is None:
            caption = f"{class_names[class_id]} {detections.scores[row]:.2f}"
        else:
            caption = labels[row]
        if caption:
            (width, ascent), descent = cv2.getTextSize(caption, FONT, font_scale, pen)
            height = ascent + descent + 2 * pen
            x, y = max(0, min(left, image.shape[1] - width)), max(0, top - height)
            cv2.rectangle(canvas, (x, y), (x + width, y + height), paint, cv2.FILLED)
            origin = (x, y + ascent + pen)
            cv2.putText(canvas, caption, origin, FONT, font_scale, INK, pen, cv2.LINE_AA)
    return canvas
