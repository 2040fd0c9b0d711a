"""The annotated image, drawn only while someone listens."""

from __future__ import annotations

import cv2
import numpy as np
from sensor_msgs.msg import CompressedImage, Image

from uw_detector.imaging.compressed import Picture
from uw_detector.imaging.drawing import draw
from uw_detector.imaging.letterbox import scaled_shape
from uw_detector.messages import read_picture
from uw_detector.ros import qos
from uw_detector.ros.images import image_message, jpeg_message
from uw_detector.ros.node.sighting import Sighting


class Annotator:
    def __init__(self, outputs: qos.Outputs) -> None:
        self._raw = outputs.add(Image, "annotated_image", qos.PICTURES)
        self._jpeg = outputs.add(CompressedImage, "annotated_image/compressed", qos.PICTURES)

    def publish(self, message: Image | CompressedImage, picture: Picture, seen: Sighting) -> None:
        wants_raw, wants_jpeg = (it.get_subscription_count() for it in (self._raw, self._jpeg))
        if not (wants_raw or wants_jpeg):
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
        if wants_jpeg:
            self._jpeg.publish(jpeg_message(image, message.header, seen.settings.jpeg_quality))
        if wants_raw:
            self._raw.publish(image_message(image, message.header))
