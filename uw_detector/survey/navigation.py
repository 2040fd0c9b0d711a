"""What a bag knows besides pictures: calibration, altitude, odometry and satellite fixes."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from uw_detector.errors import UwDetectorError
from uw_detector.recordings import progress
from uw_detector.recordings.bag import Bag, stamp_of
from uw_detector.scene.lens import Lens, camera_info_topic
from uw_detector.scene.position import read_range
from uw_detector.support.arrays import Array
from uw_detector.survey.readings import Readings

TYPES = {
    "camera-info": "sensor_msgs/msg/CameraInfo",
    "range": "sensor_msgs/msg/Range",
    "odometry": "nav_msgs/msg/Odometry",
    "fix": "sensor_msgs/msg/NavSatFix",
}
NO_TOPIC = "none"
ODOMETRY_TIMEOUT, FIX_TIMEOUT = 1.0, 3.0  # seconds
NED_TO_ENU = np.array([[0, 1, 0], [1, 0, 0], [0, 0, -1]])
FLU_TO_FRD = np.diag([1, -1, -1])

log = logging.getLogger(__name__)


class Pose(NamedTuple):
    """A vehicle (x forward, y left, z up) in a world whose z is up."""

    position: Array  # x, y
    rotation: Array  # 3 x 3


class Navigation:
    """Empty, for a recording that is not a bag."""

    def __init__(self) -> None:
        self.lens: Lens | None = None
        self.ranges: Readings[float] = Readings()
        self.fixes: Readings[Array] = Readings()  # longitude, latitude
        self.odometry: Readings[Array] = Readings()  # x, y, z, then a quaternion
        self._north_east_down = False
        self._complaints: dict[str, str] = {}

    @classmethod
    def from_bag(cls, bag: Bag, image_topic: str, named: Mapping[str, str | None]) -> Navigation:
        """`named` chooses a topic for each key of TYPES. Otherwise it is the one of that type."""
        self = cls()
        topics = {_choose(bag, kind, named.get(kind), image_topic): kind for kind in TYPES}
        topics.pop("", None)
        for topic, kind in topics.items():
            log.info("Reading %s from %s", kind, topic)
        total = sum(bag.topics[topic].messages for topic in topics)
        for record in progress(bag.records(topics) if topics else (), total, "Navigation", "msg"):
            if self.lens and topics[record.topic] == "camera-info":
                continue
            try:
                message = bag.decode(record)
                self._add(topics[record.topic], stamp_of(message, record), message, image_topic)
            except UwDetectorError as error:
                self._complaints[record.topic] = str(error)
        for topic, complaint in self._complaints.items():
            log.warning("Skipped messages on %s: %s", topic, complaint)
        return self

    def pose(self, stamp: int) -> Pose | None:
        rows = self.odometry.around(stamp, ODOMETRY_TIMEOUT)
        if not rows:
            return None
        (start, first), (end, last) = rows[0], rows[-1]
        share = (stamp - start) / (end - start) if end > start else 0.0
        position = first[:3] + share * (last[:3] - first[:3])
        turns = Rotation.from_quat([first[3:], last[3:]])
        rotation = turns.mean([1 - share, share]).as_matrix()
        if self._north_east_down:
            position, rotation = NED_TO_ENU @ position, NED_TO_ENU @ rotation @ FLU_TO_FRD
        return Pose(position[:2], rotation)

    def _add(self, kind: str, stamp: int, message: Any, image_topic: str) -> None:
        if kind == "camera-info":
            self.lens = Lens.from_camera_info(message, image_topic)
        elif kind == "range":
            self.ranges.add(stamp, read_range(message))
        elif kind == "odometry":
            at, turn = message.pose.pose.position, message.pose.pose.orientation
            values = np.array([at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w])
            if not (np.isfinite(values).all() and values[3:].any()):
                raise UwDetectorError("the pose is not valid")
            self._north_east_down = message.header.frame_id.lower().endswith("_ned")
            self.odometry.add(stamp, values)
        else:
            longitude, latitude = message.longitude, message.latitude
            # Receivers with no fix also send zeros, with a status that says otherwise.
            valid = abs(longitude) <= 180 and abs(latitude) <= 90 and (longitude or latitude)
            if valid and message.status.status >= 0:
                self.fixes.add(stamp, np.array([longitude, latitude]))


def _choose(bag: Bag, kind: str, name: str | None, image_topic: str) -> str:
    """The topic's name, or nothing."""
    if name == NO_TOPIC:
        return ""
    topics = sorted(topic.name for topic in bag.topics.values() if topic.type == TYPES[kind])
    wanted = name or (camera_info_topic(image_topic) if kind == "camera-info" else "")
    with suppress(StopIteration):
        return next(topic for topic in topics if topic.strip("/") == wanted.strip("/"))
    # A calibration that lies elsewhere may be another camera's.
    if not name and (not topics or (len(topics) == 1 and not wanted)):
        return topics[0] if topics else ""
    problem = f"no {TYPES[kind]} on {wanted}" if wanted else f"several topics of {TYPES[kind]}"
    raise UwDetectorError(
        f"{bag.path} has {problem}; choose with --{kind}-topic: {', '.join([*topics, NO_TOPIC])}"
    )
