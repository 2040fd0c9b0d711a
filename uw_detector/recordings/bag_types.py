"""The message types that bags hold, with no ROS installed."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

IMAGE, COMPRESSED_IMAGE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
DETECTIONS, STRING = "vision_msgs/msg/Detection2DArray", "std_msgs/msg/String"
VISION_MSGS = {
    "Point2D": "float64 x; float64 y",
    "Pose2D": "Point2D position; float64 theta",
    "BoundingBox2D": "Pose2D center; float64 size_x; float64 size_y",
    "ObjectHypothesis": "string class_id; float64 score",
    "ObjectHypothesisWithPose": (
        "ObjectHypothesis hypothesis; geometry_msgs/PoseWithCovariance pose"
    ),
    "Detection2D": (
        "std_msgs/Header header; ObjectHypothesisWithPose[] results; BoundingBox2D bbox; string id"
    ),
    "Detection2DArray": "std_msgs/Header header; Detection2D[] detections",
}

TYPES = get_typestore(Stores.ROS2_HUMBLE)
for _name, _fields in VISION_MSGS.items():
    TYPES.register(get_types_from_msg(_fields.replace("; ", "\n"), f"vision_msgs/msg/{_name}"))


class Blanks:
    """Stands for a message module: `Blanks("std_msgs").Header()` is a blank, as in rclpy."""

    def __init__(self, package: str) -> None:
        self._package = package

    def __getattr__(self, name: str) -> Callable[[], Any]:
        return _maker(f"{self._package}/msg/{name}")


sensor_msgs, std_msgs, vision_msgs = map(Blanks, ("sensor_msgs", "std_msgs", "vision_msgs"))


@cache
def _maker(message_type: str) -> Callable[[], Any]:
    make = TYPES.types[message_type]
    fields = [_field_maker(*description) for _, description in TYPES.fielddefs[message_type][1]]
    if message_type == "geometry_msgs/msg/Quaternion":
        return lambda: make(0.0, 0.0, 0.0, 1.0)
    return lambda: make(*[field() for field in fields])


def _field_maker(kind: Nodetype, details: Any) -> Callable[[], Any]:
    if kind == Nodetype.NAME:
        return _maker(details)
    if kind == Nodetype.BASE:
        return str if details[0] == "string" else int
    if kind == Nodetype.SEQUENCE:
        return list
    (_, (element, _)), length = details
    return lambda: np.zeros(length, element)
