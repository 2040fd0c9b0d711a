"""The annotated image, and boxes to lay over the camera's own video, while someone listens."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import ImageMarker

from uw_detector.imaging.compressed import Picture
from uw_detector.imaging.drawing import class_colour, draw
from uw_detector.imaging.letterbox import scaled_shape
from uw_detector.messages import read_picture
from uw_detector.ros import qos
from uw_detector.ros.node.pictures import PicturePublisher
from uw_detector.ros.node.sighting import Sighting

LINES_ACROSS = 400  # a frame is as wide as this many of the overlay's lines


class Annotator:
    def __init__(self, outputs: qos.Outputs) -> None:
        self._pictures = PicturePublisher(outputs, "annotated_image")
        self._overlay = outputs.add(ImageMarker, "overlay")

    def publish(self, message: Any, picture: Picture, seen: Sighting) -> None:
        if self._overlay.get_subscription_count():
            self._overlay.publish(_overlay(seen))
        if not self._pictures.is_watched():
            return
        full_size = max(picture.width, picture.height)
        size = min(seen.settings.annotated_size or full_size, full_size)
        image = picture.image
        if max(image.shape[:2]) < size:  # decoded smaller, for the network
            image = read_picture(message, long_side=size).image
        rows, columns = scaled_shape(picture.height, picture.width, size / full_size)
        if image.shape[:2] != (rows, columns):
            image = np.asarray(cv2.resize(image, (columns, rows)), np.uint8)
        found, class_names = seen.found, seen.class_names
        labels = seen.ids and [
            f"{class_names[class_id]} #{track}"
            for class_id, track in zip(found.class_ids, seen.ids, strict=True)
        ]
        image = draw(image, found.with_boxes(found.boxes * (size / full_size)), class_names, labels)
        self._pictures.publish(image, seen.header, seen.settings.jpeg_quality)


def colour_message(class_id: int, opacity: float = 1.0) -> ColorRGBA:
    blue, green, red = (value / 255 for value in class_colour(class_id))
    return ColorRGBA(r=red, g=green, b=blue, a=opacity)


def _overlay(seen: Sighting) -> ImageMarker:
    """Foxglove shows a topic's latest marker, so one holds every box. Its scale is a thickness."""
    points, colours = [], []
    for box, class_id in zip(seen.found.boxes.tolist(), seen.found.class_ids.tolist(), strict=True):
        corners = [Point(x=box[x], y=box[y]) for x, y in ((0, 1), (2, 1), (2, 3), (0, 3))]
        points += [corners[index] for index in (0, 1, 1, 2, 2, 3, 3, 0)]
        colours += [colour_message(class_id)] * 4
    return ImageMarker(
        header=seen.header,
        type=ImageMarker.LINE_LIST,
        scale=max(seen.size[0] / LINES_ACROSS, 1.0),
        outline_color=colour_message(0),
        points=points,
        outline_colors=colours,
    )
