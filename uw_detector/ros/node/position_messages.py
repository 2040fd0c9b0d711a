"""Positions as Detection3DArray, and as RViz markers for a listener."""

from __future__ import annotations

from collections.abc import Iterator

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
        self._send(header, [], [])

    def publish(self, seen: Sighting, placed: Placements) -> None:
        header, found, class_names, ids = seen.header, seen.found, seen.class_names, seen.ids
        rows = np.flatnonzero(placed.known).tolist()
        while len(self._pool) < len(rows):
            self._pool.append(Detection3D(results=[ObjectHypothesisWithPose()]))
            self._pool[-1].results[0].pose.pose = self._pool[-1].bbox.center
        for detection, row in zip(self._pool, rows, strict=False):
            detection.header, detection.id = header, ids[row] if ids else ""
            result, size = detection.results[0], detection.bbox.size
            at, turn = detection.bbox.center.position, detection.bbox.center.orientation
            result.hypothesis.class_id = class_names[found.class_ids[row]]
            result.hypothesis.score = float(found.scores[row])
            at.x, at.y, at.z = placed.centres[row].tolist()
            turn.x, turn.y, turn.z, turn.w = _quaternion(placed.axes[row])
            size.x, size.y = placed.sizes[row].tolist()
            size.z = min(size.x, size.y)
            covariance = UNKNOWN_HEADING.copy()
            covariance[:3, :3] = placed.covariances[row]
            result.pose.covariance = covariance.ravel()
        self._send(header, self._pool[: len(rows)], found.class_ids[rows].tolist())

    def _send(self, header: Header, detections: list[Detection3D], class_ids: list[int]) -> None:
        self._detections.publish(Detection3DArray(header=header, detections=detections))
        if self._markers.get_subscription_count():
            self._markers.publish(MarkerArray(markers=[*_markers(header, detections, class_ids)]))


def _quaternion(rotation: Array) -> list[float]:
    vector = cv2.Rodrigues(rotation)[0].ravel()
    half = float(np.linalg.norm(vector)) / 2
    return [*(vector * np.sinc(half / np.pi) / 2).tolist(), float(np.cos(half))]


def _markers(
    header: Header, detections: list[Detection3D], class_ids: list[int]
) -> Iterator[Marker]:
    yield Marker(header=header, action=Marker.DELETEALL)
    for number, (detection, class_id) in enumerate(zip(detections, class_ids, strict=True)):
        box, name = detection.bbox, detection.results[0].hypothesis.class_id
        common = {"header": header, "id": number, "pose": box.center, "lifetime": MARKER_LIFE}
        colour = colour_message(class_id, 0.5)
        yield Marker(ns="animals", type=Marker.SPHERE, scale=box.size, color=colour, **common)
        yield Marker(
            ns="labels",
            type=Marker.TEXT_VIEW_FACING,
            text=f"{name} {detection.id}".strip(),
            scale=Vector3(z=TEXT_HEIGHT),
            color=ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0),
            **common,
        )
