"""Between our values and ROS messages, be they rclpy's or a bag's. Nothing here imports ROS.

`types` is a message module such as `vision_msgs.msg`: anything whose attributes make blank
messages of that name.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, cast

from uw_detector.class_names import class_index
from uw_detector.detections import Detections
from uw_detector.imaging.compressed import Picture, decode_picture
from uw_detector.imaging.encodings import BitDepth, to_bgr

NANOSECONDS = 10**9
PACKET_TYPES = ("foxglove_msgs/msg/CompressedVideo", "ffmpeg_image_transport_msgs/msg/FFMPEGPacket")
TRANSPORTS = ("/compressed", "/ffmpeg", "/foxglove")  # what image_transport adds to a topic
VIDEO_FORMAT = re.compile(r"\b(h\.?26[45]|hevc)\b", re.IGNORECASE)


def read_stamp(header: Any) -> int:
    return int(header.stamp.sec * NANOSECONDS + header.stamp.nanosec)


def stamp_and_frame(message: Any) -> tuple[Any, str]:
    """Foxglove's messages have these without a header."""
    if hasattr(message, "header"):
        return message.header.stamp, message.header.frame_id
    return message.timestamp, message.frame_id


def packet_format(message: Any) -> str | None:
    """What a message of video says of its codec. None for an image."""
    if hasattr(message, "pts"):
        return str(message.encoding)
    format: str = getattr(message, "format", "")
    return format if hasattr(message, "timestamp") or VIDEO_FORMAT.search(format) else None


def write_stamp(header: Any, nanoseconds: int) -> None:
    header.stamp.sec, header.stamp.nanosec = divmod(nanoseconds, NANOSECONDS)


def read_picture(
    message: Any, depth: BitDepth | None = None, long_side: int | None = None
) -> Picture:
    """An Image's or CompressedImage's pixels. JPEG and video may shrink, down to `long_side`."""
    if hasattr(message, "pixels"):  # what stands for a message when a camera sends video
        return cast(Picture, message.pixels(long_side))
    if hasattr(message, "format"):
        return decode_picture(message.data, message.format, depth, long_side)
    size = message.width, message.height
    image = to_bgr(message.data, *size, message.step, message.encoding, message.is_bigendian, depth)
    return Picture(image, *size)


def detection_array(
    types: Any,
    header: Any,
    found: Detections,
    class_names: Sequence[str],
    track_ids: Sequence[str] | None = None,
    pool: list[Any] | None = None,
) -> Any:
    """A vision_msgs/Detection2DArray.

    Making its parts takes far longer than filling them. Calls that share a `pool`, empty at
    first, reuse the parts, so each message is then good only until the next call.
    """
    pool = [] if pool is None else pool
    while len(pool) < len(found):
        pool.append(types.Detection2D())
        pool[-1].results.append(types.ObjectHypothesisWithPose())
    message = types.Detection2DArray()
    message.header = header
    message.detections.extend(pool[: len(found)])
    rows = zip(found.boxes.tolist(), found.scores.tolist(), found.class_ids.tolist(), strict=True)
    for row, ((left, top, right, bottom), score, class_id) in enumerate(rows):
        detection = pool[row]
        detection.header = header
        detection.id = "" if track_ids is None else track_ids[row]
        box, hypothesis = detection.bbox, detection.results[0].hypothesis
        centre = box.center.position
        centre.x, centre.y = (left + right) / 2, (top + bottom) / 2
        box.size_x, box.size_y = right - left, bottom - top
        hypothesis.class_id, hypothesis.score = class_names[class_id], score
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
