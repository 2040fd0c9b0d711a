"""Joins a camera's detections with its calibration and a depth image or an altimeter."""

from __future__ import annotations

import math
import threading
from collections import deque
from time import monotonic

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image, Range
from std_msgs.msg import Header

from uw_detector.errors import UwDetectorError, first_line
from uw_detector.ros import qos
from uw_detector.ros.node.log import ThrottledLog
from uw_detector.ros.node.position_messages import PositionPublisher
from uw_detector.ros.node.sensor import Sensor
from uw_detector.ros.node.settings import DEPTH, NO_POSITION
from uw_detector.ros.node.sighting import Moment, Sighting
from uw_detector.scene import position
from uw_detector.scene.lens import Lens, camera_info_topic

DEPTHS_KEPT, RANGES_KEPT = 15, 100
# Stereo matching delivers a depth image after its frame, which therefore waits this long.
DEPTH_WAIT, SAME_INSTANT = 0.5, 0.01  # seconds


class Positions:
    def __init__(self, node: Node, log: ThrottledLog, name: str, outputs: qos.Outputs) -> None:
        self._node, self._log, self._name = node, log, name
        self._publisher = PositionPublisher(outputs)
        self._mode, self._image_topic = NO_POSITION, ""
        self._sensors: tuple[Sensor, ...] = ()  # the calibration, then the distance
        self._waiting: deque[Sighting] = deque()
        self._lock = threading.Lock()  # the worker and the executor both publish
        self.problem = ""

    def follow(self, mode: str, image_topic: str) -> None:
        if mode != self._mode:
            self.close()
            if mode != NO_POSITION:
                self._open(mode, image_topic)
        for sensor in self._sensors:
            sensor.follow()
        self._publish_ready()

    def close(self) -> None:
        with self._lock:
            for sensor in self._sensors:
                sensor.close()
            self._mode, self._sensors, self.problem = NO_POSITION, (), ""
            self._waiting.clear()

    def locate(self, seen: Sighting) -> None:
        with self._lock:
            if self._sensors:
                self._waiting.append(seen)
        self._publish_ready()

    def _open(self, mode: str, image_topic: str) -> None:
        node, topic = self._node, f"{self._name}/{mode}".lstrip("/")
        info = Sensor(node, CameraInfo, camera_info_topic(image_topic), kept=1)
        if mode == DEPTH:
            distance = Sensor(node, Image, topic, DEPTHS_KEPT, self._publish_ready)
        else:
            distance = Sensor(node, Range, topic, RANGES_KEPT)
        with self._lock:
            self._mode, self._image_topic, self._sensors = mode, image_topic, (info, distance)
        node.get_logger().info(f"Positions from {info.topic} and {distance.topic}")

    def _publish_ready(self) -> None:
        with self._lock:
            while self._waiting and self._is_ready(self._waiting[0].moment):
                seen = self._waiting.popleft()
                try:
                    self._publish(seen)
                    self.problem = ""
                except Exception as error:
                    self.problem = f"No positions: {first_line(error)}"
                    self._log.warning(f"{self._name} positions", self.problem)
                    self._publisher.publish_nothing(seen.header)

    def _is_ready(self, moment: Moment) -> bool:
        if self._mode != DEPTH or monotonic() - moment.arrival > DEPTH_WAIT:
            return True
        newest = self._sensors[1].newest()
        return newest is not None and newest[0].after(moment) > -SAME_INSTANT

    def _publish(self, seen: Sighting) -> None:
        (calibration, sensor), settings = self._sensors, seen.settings
        if (newest := calibration.newest()) is None:
            raise UwDetectorError(f"no CameraInfo has come on {calibration.topic}")
        info = newest[1]
        lens = Lens.from_camera_info(info, self._image_topic).resized(seen.size)
        offset, reading = sensor.nearest(seen.moment)
        if reading is None:
            raise UwDetectorError(f"nothing has come on {sensor.topic}")
        if abs(offset) > getattr(settings, f"{self._mode}_timeout"):
            raise UwDetectorError(f"{sensor.topic} is {abs(offset):.2f} s away from the frame")
        boxes, error = seen.found.boxes, settings.range_error
        rounded = position.are_round(seen.found, seen.class_names)
        if self._mode == DEPTH:
            depth = position.DepthImage.from_message(reading)
            placed = position.place_by_depth(boxes, lens, depth, error, rounded)
        else:
            tilt, above = settings.mounting(self._name)
            if math.isnan(metres := position.read_range(reading)):
                raise UwDetectorError(f"{sensor.topic} reads {reading.range:g}, out of its limits")
            down = position.downward(tilt)
            placed = position.place_by_range(
                boxes, lens, metres + above, down, error, settings.tilt_error, rounded
            )
        frame_id = seen.header.frame_id or info.header.frame_id
        header = Header(stamp=seen.header.stamp, frame_id=frame_id)
        self._publisher.publish(seen._replace(header=header), placed)
