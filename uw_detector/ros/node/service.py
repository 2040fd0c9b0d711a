"""The service that detects in one image."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import wait
from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.node import Node
from vision_msgs import msg as vision

from uw_detector.errors import UwDetectorError, first_line
from uw_detector.messages import detection_array
from uw_detector.ros.node import own_messages
from uw_detector.ros.node.background import in_background, started
from uw_detector.ros.node.snapshot import Snapshot

PATIENCE = 60.0  # seconds: a backend that hangs must not keep every later request waiting


def offer_detect_service(node: Node, active: Callable[[], Snapshot | None]) -> None:
    async def answer(request: Any, response: Any) -> Any:
        job = started(lambda: _detect(active(), request))
        try:
            if not (await in_background(node, lambda: wait([job], PATIENCE))).done:
                raise UwDetectorError(f"the backend has not answered in {PATIENCE:g} s")
            response.detections, response.success = job.result(), True
        except Exception as error:
            response.message = first_line(error)
        return response

    # A group of its own: one request at a time, and none holds up a lifecycle transition.
    group = MutuallyExclusiveCallbackGroup()
    node.create_service(own_messages.Detect, "detect", answer, callback_group=group)


def _detect(snapshot: Snapshot | None, request: Any) -> vision.Detection2DArray:
    if snapshot is None:
        raise UwDetectorError("the node is not active")
    given = [image for image in (request.image, request.compressed_image) if len(image.data)]
    if len(given) != 1:
        raise UwDetectorError("fill in either image or compressed_image")
    found, _ = snapshot.detect(snapshot.decode(given[0]))
    return detection_array(vision, given[0].header, found, snapshot.detector.class_names)
