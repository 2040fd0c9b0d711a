"""BGR pixels as sensor_msgs images."""

from __future__ import annotations

from array import array

import cv2
import numpy as np
from sensor_msgs.msg import CompressedImage
from sensor_msgs.msg import Image as RawImage
from std_msgs.msg import Header

from uw_detector.support.arrays import Array, Image

COMPRESSED = "/compressed"


def image_message(image: Image, header: Header) -> RawImage:
    height, width = image.shape[:2]
    message = RawImage(header=header, height=height, width=width, encoding="bgr8", step=3 * width)
    message.data = _as_field(image)
    return message


def jpeg_message(image: Image, header: Header, quality: int) -> CompressedImage:
    message = CompressedImage(header=header, format="bgr8; jpeg compressed bgr8")
    message.data = _as_field(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1])
    return message


def _as_field(values: Array) -> array[int]:
    """rclpy checks any other type byte by byte, which is far slower than detecting."""
    field = array("B")
    field.frombytes(np.ascontiguousarray(values).reshape(-1).data)
    return field
