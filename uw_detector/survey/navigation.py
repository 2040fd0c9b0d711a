"""What a bag knows besides pictures: calibration, altitude, poses and satellite fixes."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import numpy as np

from uw_detector.errors import UwDetectorError
from uw_detector.messages import read_stamp
from uw_detector.recordings import progress
from uw_detector.recordings.bag import Bag, stamp_of
from uw_detector.recordings.storage import Record
from uw_detector.scene.lens import Lens, camera_info_topics
from uw_detector.scene.poses import PoseBuffer
from uw_detector.scene.position import read_range
from uw_detector.scene.readings import Readings
from uw_detector.scene.viewpoint import Echo
from uw_detector.support.arrays import Array
from uw_detector.survey.exif import is_fix

TYPES = {
    "camera-info": "sensor_msgs/msg/CameraInfo",
    "range": "sensor_msgs/msg/Range",
    "odometry": "nav_msgs/msg/Odometry",
    "fix": "sensor_msgs/msg/NavSatFix",
}
TRANSFORM_TYPES = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")
NO_TOPIC = "none"
ODOMETER = "the odometry's point"  # a frame of its own, since /tf may tell of the same one
POSE_SLACK = 0.1  # seconds by which a recording's frames may outlast its poses
NO_MOVE = SimpleNamespace(x=0, y=0, z=0, w=1)

log = logging.getLogger(__name__)


class Navigation:
    """Empty, for a recording that is not a bag."""

    def __init__(self) -> None:
        self.lens: Lens | None = None
        self.lens_frame = ""
        self.ranges: Readings[Echo] = Readings()
        self.fixes: Readings[Array] = Readings()  # longitude, latitude
        self.poses = PoseBuffer(slack=POSE_SLACK)
        self._body = ""  # the frame that odometry follows

    @classmethod
    def from_bag(cls, bag: Bag, image_topic: str, named: Mapping[str, str | None]) -> Navigation:
        """`named` chooses a topic for each key of TYPES. Otherwise it is the one of that type."""
        self, complaints = cls(), {}
        topics = {_choose(bag, kind, named.get(kind), image_topic): kind for kind in TYPES}
        topics.pop("", None)
        topics |= {it.name: "poses" for it in bag.topics.values() if it.type in TRANSFORM_TYPES}
        for topic, kind in topics.items():
            log.info("Reading %s from %s", kind, topic)
        total = sum(bag.topics[topic].messages for topic in topics)
        for record in progress(bag.records(topics) if topics else (), total, "Navigation", "msg"):
            if self.lens and topics[record.topic] == "camera-info":
                continue
            try:
                self._add(topics[record.topic], record, bag.decode(record), image_topic)
            except UwDetectorError as error:
                complaints[record.topic] = str(error)
        for topic, complaint in complaints.items():
            log.warning("Skipped messages on %s: %s", topic, complaint)
        joined = {*self.poses.frames(), *self.poses.lineage(ODOMETER)}
        if self._body and self._body not in joined:
            self.poses.add(ODOMETER, self._body, None, NO_MOVE, NO_MOVE)
        return self

    def _add(self, kind: str, record: Record, message: Any, image_topic: str) -> None:
        if kind == "poses":
            self.poses.add_message(message, static=record.topic.endswith("_static"))
            return
        stamp, frame = stamp_of(message, record), message.header.frame_id
        if kind == "camera-info":
            self.lens, self.lens_frame = Lens.from_camera_info(message, image_topic), frame
        elif kind == "range":
            self.ranges.add(stamp, Echo(read_range(message), frame, read_stamp(message.header)))
        elif kind == "odometry":
            pose, self._body = message.pose.pose, message.child_frame_id.lstrip("/")
            self.poses.add(frame or "odom", ODOMETER, stamp, pose.position, pose.orientation)
        elif is_fix(message.longitude, message.latitude) and message.status.status >= 0:
            self.fixes.add(stamp, np.array([message.longitude, message.latitude]))


def _choose(bag: Bag, kind: str, name: str | None, image_topic: str) -> str:
    """The topic's name, or nothing."""
    if name == NO_TOPIC:
        return ""
    topics = sorted(topic.name for topic in bag.topics.values() if topic.type == TYPES[kind])
    choices = [name] if name else camera_info_topics(image_topic) if kind == "camera-info" else [""]
    with suppress(StopIteration):
        return next(it for one in choices for it in topics if it.strip("/") == one.strip("/"))
    wanted = choices[-1]
    # A calibration that lies elsewhere may be another camera's.
    if not name and (not topics or (len(topics) == 1 and not wanted)):
        return topics[0] if topics else ""
    problem = f"no {TYPES[kind]} on {wanted}" if wanted else f"several topics of {TYPES[kind]}"
    raise UwDetectorError(
        f"{bag.path} has {problem}; choose with --{kind}-topic: {', '.join([*topics, NO_TOPIC])}"
    )
