"""Joins a camera's detections with its calibration, its pose, and a depth image or a range."""

from __future__ import annotations

import math
import threading
from collections import deque
from time import monotonic
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image, Range
from std_msgs.msg import Header

from uw_detector.errors import NotYet, UwDetectorError, first_line
from uw_detector.messages import read_stamp
from uw_detector.ros import qos
from uw_detector.ros.node.animal_list import AnimalList
from uw_detector.ros.node.log import ThrottledLog
from uw_detector.ros.node.position_messages import PositionPublisher
from uw_detector.ros.node.sensor import Sensor
from uw_detector.ros.node.settings import DEPTH, NO_POSITION, Settings
from uw_detector.ros.node.sighting import Moment, Sighting
from uw_detector.ros.node.transforms import Transforms
from uw_detector.scene import position
from uw_detector.scene.lens import Lens, camera_info_topics
from uw_detector.scene.readings import Instant
from uw_detector.scene.viewpoint import Echo, Viewpoint, camera_in, with_altitude

DEPTHS_KEPT, RANGES_KEPT = 15, 100
# Stereo matching delivers a depth image after its frame, which therefore waits this long.
DEPTH_WAIT, SAME_INSTANT = 0.5, 0.01  # seconds


class Positions:
    """A frame waits here for what comes after it. Its `detections` have gone out by then."""

    def __init__(
        self,
        node: Node,
        log: ThrottledLog,
        name: str,
        outputs: qos.Outputs,
        animals: AnimalList,
        transforms: Transforms,
    ) -> None:
        self._node, self._log, self._name = node, log, name
        self._animals, self._transforms = animals, transforms
        self._publisher = PositionPublisher(outputs)
        self._wiring: tuple[str, ...] = ()
        self._mode, self._image_topic = NO_POSITION, ""
        self._sensors: tuple[Sensor, ...] = ()  # the calibration, then the distance
        self._waiting: deque[Sighting] = deque()
        self._lock = threading.Lock()  # the worker and the executor both publish
        self.problem = ""
        transforms.listeners.append(self._publish_ready)

    def follow(self, settings: Settings, image_topic: str) -> None:
        choices = camera_info_topics(image_topic)
        published = (it for it in choices if self._node.count_publishers(it))
        # The one that was found stays while its camera restarts.
        usual = self._wiring[1] if self._wiring and self._wiring[1] in choices else choices[-1]
        info_topic = settings.of_camera("camera_info_topic", self._name) or next(published, usual)
        if (settings.position, info_topic) != self._wiring:
            self.close()
            self._wiring = settings.position, info_topic
            if settings.position != NO_POSITION:
                self._open(settings.position, image_topic, info_topic)
        for sensor in self._sensors:
            sensor.follow()
        self._publish_ready()

    def close(self) -> None:
        with self._lock:
            for sensor in self._sensors:
                sensor.close()
            self._mode, self._wiring, self._sensors, self.problem = NO_POSITION, (), (), ""
            self._waiting.clear()

    def locate(self, seen: Sighting) -> bool:
        """False if positions are off."""
        with self._lock:
            if not self._sensors:
                return False
            self._waiting.append(seen)
        self._publish_ready()
        return True

    def _open(self, mode: str, image_topic: str, info_topic: str) -> None:
        node, topic = self._node, f"{self._name}/{mode}".lstrip("/")
        info = Sensor(node, CameraInfo, info_topic, kept=1)
        if mode == DEPTH:
            distance = Sensor(node, Image, topic, DEPTHS_KEPT, self._publish_ready)
        else:
            distance = Sensor(node, Range, topic, RANGES_KEPT)
        with self._lock:
            self._mode, self._image_topic, self._sensors = mode, image_topic, (info, distance)
        node.get_logger().info(f"Positions from {info.topic} and {distance.topic}")

    def _publish_ready(self) -> None:
        with self._lock:
            while self._waiting and self._has_depth((seen := self._waiting[0]).moment):
                try:
                    self._publish(seen)
                    self.problem = ""
                except Exception as error:
                    waited = monotonic() - seen.moment.arrival
                    if isinstance(error, NotYet) and waited < seen.settings.transform_timeout:
                        return
                    self.problem = f"No positions: {first_line(error)}"
                    self._log.warning(f"{self._name} positions", self.problem)
                    frame = seen.settings.target_frame or seen.header.frame_id
                    self._publisher.publish_nothing(Header(stamp=seen.header.stamp, frame_id=frame))
                    self._animals.add(self._name, seen)
                self._waiting.popleft()

    def _has_depth(self, moment: Moment) -> bool:
        if self._mode != DEPTH or monotonic() - moment.arrival > DEPTH_WAIT:
            return True
        newest = self._sensors[1].newest()
        return newest is not None and newest[0].after(moment) > -SAME_INSTANT

    def _publish(self, seen: Sighting) -> None:
        (calibration, sensor), settings = self._sensors, seen.settings
        if (newest := calibration.newest()) is None:
            raise UwDetectorError(f"no CameraInfo has come on {calibration.topic}")
        info, target, view = newest[1], settings.target_frame, None
        frame = settings.of_camera("frame_id", self._name) or seen.header.frame_id
        frame = frame or info.header.frame_id
        offset, reading = sensor.nearest(seen.moment)
        if reading is None:
            raise UwDetectorError(f"nothing has come on {sensor.topic}")
        if abs(offset) > getattr(settings, f"{self._mode}_timeout"):
            raise UwDetectorError(f"{sensor.topic} is {abs(offset):.2f} s away from the frame")
        if self._mode != DEPTH and math.isnan(position.read_range(reading)):
            raise UwDetectorError(f"{sensor.topic} reads {reading.range:g}, out of its limits")
        lens = Lens.from_camera_info(info, self._image_topic).resized(seen.size)
        if target:
            view = self._viewpoint(seen, frame, lens, reading)
        placed = self._placed(seen, lens, reading, view).moved(
            view.pose if view else lens.mount(frame)
        )
        seen = self._animals.add(self._name, seen, view, placed if view else None)
        header = Header(stamp=seen.header.stamp, frame_id=target or frame)
        self._publisher.publish(seen._replace(header=header), placed)

    def _viewpoint(self, seen: Sighting, frame: str, lens: Lens, reading: Any) -> Viewpoint:
        target, when = seen.settings.target_frame, Instant(seen.moment.stamp)
        with self._transforms.lock:
            if (poses := self._transforms.poses) is None:
                raise NotYet("no transform has come")
            view = camera_in(poses, target, frame, lens, when)
            if self._mode == DEPTH:
                return view
            echo = Echo(reading.range, reading.header.frame_id, read_stamp(reading.header))
            _, offset = seen.settings.mounting(self._name)
            return with_altitude(view, poses, target, echo, when, offset)

    def _placed(
        self, seen: Sighting, lens: Lens, reading: Any, view: Viewpoint | None
    ) -> position.Placements:
        """As the camera sees them."""
        boxes, settings = seen.found.boxes, seen.settings
        rounded = position.are_round(seen.found, seen.class_names)
        if self._mode == DEPTH:
            depth = position.DepthImage.from_message(reading)
            return position.place_by_depth(boxes, lens, depth, settings.range_error, rounded)
        tilt, above = settings.mounting(self._name)
        height, down = (
            (view.height, view.down) if view else (reading.range + above, position.downward(tilt))
        )
        errors = settings.range_error, settings.tilt_error
        return position.place_by_range(boxes, lens, height, down, *errors, rounded)
