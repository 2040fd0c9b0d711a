"""The service that detects in one image."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from vision_msgs import msg as vision

from uw_detector.errors import UwDetectorError, first_line
from uw_detector.messages import detection_array, read_picture
from uw_detector.ros import extras
from uw_detector.ros.background import in_background

if TYPE_CHECKING:
    from uw_detector.ros.node import DetectorNode


def offer_detect_service(node: DetectorNode) -> None:
    async def answer(request: Any, response: Any) -> Any:
        try:
            response.detections = await in_background(node, lambda: _detect(node, request))
            response.success = True
        except Exception as error:
            response.message = first_line(error)
        return response

    # A group of its own: one request at a time, and none holds up a lifecycle transition.
    group = MutuallyExclusiveCallbackGroup()
    node.create_service(extras.Detect, "detect", answer, callback_group=group)


def _detect(node: DetectorNode, request: Any) -> vision.Detection2DArray:
    detector = node.detector
    if detector is None or node.worker is None:
        raise UwDetectorError("the node is not active")
    given = [image for image in (request.image, request.compressed_image) if len(image.data)]
    if len(given) != 1:
        raise UwDetectorError("fill in either image or compressed_image")
    long_side = detector.input_size if node.settings.reduce_jpeg else None
    picture = read_picture(given[0], long_side=long_side)
    found = picture.to_source(detector(picture.image))
    return detection_array(vision, given[0].header, found, detector.class_names)
