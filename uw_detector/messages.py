"""Between our values and ROS messages, be they rclpy's or a bag's. Nothing here imports ROS.

`types` is a message module such as `vision_msgs.msg`: anything whose attributes make blank
messages of that name.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from uw_detector.class_names import class_index
from uw_detector.detections import Detections

NANOSECONDS = 10**9


def read_stamp(header: Any) -> int:
    return int(header.stamp.sec * NANOSECONDS + header.stamp.nanosec)


def write_stamp(header: Any, nanoseconds: int) -> None:
    header.stamp.sec, header.stamp.nanosec = divmod(nanoseconds, NANOSECONDS)


def detection_array(
    types: Any,
    header: Any,
    found: Detections,
    class_names: Sequence[str],
    track_ids: Sequence[str] | None = None,
) -> Any:
    """A vision_msgs/Detection2DArray."""
    message = types.Detection2DArray()
    message.header = header
    rows = zip(found.boxes.tolist(), found.scores.tolist(), found.class_ids.tolist(), strict=True)
    for row, ((left, top, right, bottom), score, class_id) in enumerate(rows):
        detection, result = types.Detection2D(), types.ObjectHypothesisWithPose()
        detection.header = header
        box, centre = detection.bbox, detection.bbox.center.position
        centre.x, centre.y = (left + right) / 2, (top + bottom) / 2
        box.size_x, box.size_y = right - left, bottom - top
        result.hypothesis.class_id, result.hypothesis.score = class_names[class_id], score
        detection.results.append(result)
        if track_ids is not None:
            detection.id = track_ids[row]
        message.detections.append(detection)
    return message


def read_detections(message: Any, class_names: Sequence[str]) -> Detections:
    """The reverse of `detection_array`, to the last bit."""
    boxes, scores, class_ids = [], [], []
    for detection in message.detections:
        centre, hypothesis = detection.bbox.center.position, detection.results[0].hypothesis
        x, y = detection.bbox.size_x / 2, detection.bbox.size_y / 2
        boxes.append((centre.x - x, centre.y - y, centre.x + x, centre.y + y))
        scores.append(hypothesis.score)
        class_ids.append(class_index(hypothesis.class_id, class_names))
    return Detections(boxes, scores, class_ids)
