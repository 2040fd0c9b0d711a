"""Positions as Detection3DArray, and as RViz markers for a listener."""

from __future__ import annotations

import math

import cv2
import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Vector3
from std_msgs.msg import ColorRGBA, Header
from vision_msgs.msg import Detection3D, Detection3DArray, ObjectHypothesisWithPose
from visualization_msgs.msg import Marker, MarkerArray

from uw_detector.ros import qos
from uw_detector.ros.node.annotation import colour_message
from uw_detector.ros.node.sighting import Sighting
from uw_detector.scene.position import Placements
from uw_detector.support.arrays import Array

UNKNOWN_HEADING = np.diag([0, 0, 0, 1, 1, 1]) * np.pi**2 / 3  # an angle that may be any
TEXT_HEIGHT = 0.03  # metres
MARKER_LIFE = Duration(sec=1)


class PositionPublisher:
    def __init__(self, outputs: qos.Outputs) -> None:
        self._detections = outputs.add(Detection3DArray, "detections_3d")
        self._markers = outputs.add(MarkerArray, "markers")
        self._pool: list[Detection3D] = []  # making one takes far longer than filling it

    def publish_nothing(self, header: Header) -> None:
        self._detections.publish(Detection3DArray(header=header))

    def publish(self, seen: Sighting, placed: Placements) -> None:
        header, found, class_names, ids = seen.header, seen.found, seen.class_names, seen.ids
        rows = np.flatnonzero(placed.known).tolist()
        self._pool += [blank_detection() for _ in rows[len(self._pool) :]]
        detections, class_ids = self._pool[: len(rows)], found.class_ids[rows].tolist()
        for detection, row, class_id in zip(detections, rows, class_ids, strict=True):
            detection.header, detection.id = header, ids[row] if ids else ""
            shape = (column[row] for column in placed)
            fill_detection(detection, class_names[class_id], float(found.scores[row]), *shape)
        self._detections.publish(Detection3DArray(header=header, detections=detections))
        # In a fixed frame, the list of animals has the markers.
        if not seen.settings.target_frame and self._markers.get_subscription_count():
            markers = [Marker(header=header, action=Marker.DELETEALL)]
            for number, (detection, class_id) in enumerate(zip(detections, class_ids, strict=True)):
                markers += markers_of(header, detection, number, class_id, lifetime=MARKER_LIFE)
            self._markers.publish(MarkerArray(markers=markers))


def blank_detection() -> Detection3D:
    detection = Detection3D(results=[ObjectHypothesisWithPose()])
    detection.results[0].pose.pose = detection.bbox.center
    return detection


def fill_detection(
    detection: Detection3D,
    class_name: str,
    score: float,
    centre: Array,
    sides: Array,
    axes: Array,
    spread: Array,
) -> None:
    result, size = detection.results[0], detection.bbox.size
    at, turn = detection.bbox.center.position, detection.bbox.center.orientation
    result.hypothesis.class_id, result.hypothesis.score = class_name, score
    at.x, at.y, at.z = centre.tolist()
    turn.x, turn.y, turn.z, turn.w = _quaternion(axes)
    size.x, size.y = sides.tolist()
    size.z = min(size.x, size.y)
    covariance = UNKNOWN_HEADING.copy()
    covariance[:3, :3] = spread
    result.pose.covariance = covariance.ravel()


def _quaternion(rotation: Array) -> list[float]:
    vector = cv2.Rodrigues(rotation)[0].ravel().tolist()
    angle = math.hypot(*vector)
    return [*(it * math.sin(angle / 2) / (angle or 1) for it in vector), math.cos(angle / 2)]


def markers_of(
    header: Header, detection: Detection3D, number: int, class_id: int, **more: Duration
) -> list[Marker]:
    box, name = detection.bbox, detection.results[0].hypothesis.class_id
    common = {"header": header, "id": number, "pose": box.center, **more}
    colour = colour_message(class_id, 0.5)
    label = Marker(
        ns="labels",
        type=Marker.TEXT_VIEW_FACING,
        text=f"{name} {detection.id}".strip(),
        scale=Vector3(z=TEXT_HEIGHT),
        color=ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0),
        **common,
    )
    return [Marker(ns="animals", type=Marker.SPHERE, scale=box.size, color=colour, **common), label]
