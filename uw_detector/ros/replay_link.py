"""Finds a running detector node and collects its results."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from threading import Event, Thread
from time import monotonic, sleep
from typing import Any, NamedTuple, TypeVar

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions
from vision_msgs.msg import Detection2DArray, LabelInfo, VisionInfo

from uw_detector.detections import Detections
from uw_detector.errors import UwDetectorError
from uw_detector.messages import read_detections, read_stamp
from uw_detector.recordings.bag_types import DETECTIONS, TYPES
from uw_detector.ros import qos
from uw_detector.ros.transport import use_large_frame_profile

T = TypeVar("T")
LABEL_INFO, VISION_INFO = "vision_msgs/msg/LabelInfo", "vision_msgs/msg/VisionInfo"
POLL_SECONDS = 0.02
EVERY_MESSAGE = QoSProfile(depth=100)


class Answer(NamedTuple):
    stamp: int
    found: Detections
    arrival: float


@contextmanager
def spinning_node() -> Iterator[Node]:
    """A node whose callbacks run on a thread of their own, so that arrivals are timed truly."""
    use_large_frame_profile()
    context, stop = rclpy.Context(), Event()
    rclpy.init(
        args=["replay", "--ros-args", "--disable-external-lib-logs"],
        context=context,
        signal_handler_options=SignalHandlerOptions.NO,
    )
    name = f"uw_detector_replay_{os.getpid()}"
    node = Node(name, context=context, start_parameter_services=False, enable_rosout=False)
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)

    def spin() -> None:
        while not stop.is_set():
            executor.spin_once(0.1)

    thread = Thread(target=spin, daemon=True)
    thread.start()
    try:
        yield node
    finally:
        stop.set()
        thread.join()
        node.destroy_node()
        context.try_shutdown()


class Link:
    """Waits for the detector node that listens to `image_topic`.

    `check_alive` raises if that node is known to have died.
    """

    def __init__(
        self,
        node: Node,
        image_topic: str,
        timeout: float,
        check_alive: Callable[[], None] = lambda: None,
    ) -> None:
        self._node, self.image_topic, self.check_alive = node, image_topic, check_alive
        self._deadline = monotonic() + timeout
        self._received: SimpleQueue[tuple[bytes, float]] = SimpleQueue()
        topics = self._wait_for(self._find_outputs)
        for topic in topics[DETECTIONS]:  # of every camera: the stamps tell which are ours
            node.create_subscription(
                Detection2DArray,
                topic,
                lambda data: self._received.put((data, monotonic())),
                EVERY_MESSAGE,
                raw=True,
            )
        labels = self._latched(LabelInfo, topics[LABEL_INFO][0])
        self.class_names = tuple(entry.class_name for entry in labels.class_map)
        self.threshold: float = labels.threshold
        self.setup: str = self._latched(VisionInfo, topics[VISION_INFO][0]).method

    def next_answer(self, timeout: float) -> Answer:
        """Raises queue.Empty if none comes in time."""
        data, arrival = self._received.get(timeout=max(timeout, 0))
        # rosbags does this several times as fast as rclpy.
        message: Any = TYPES.deserialize_cdr(data, DETECTIONS)
        return Answer(
            read_stamp(message.header), read_detections(message, self.class_names), arrival
        )

    def _find_outputs(self) -> dict[str, list[str]] | None:
        for listener in self._node.get_subscriptions_info_by_topic(self.image_topic):
            # A subscription is discovered before its node is, and rclpy raises meanwhile.
            with suppress(RuntimeError):
                published = self._node.get_publisher_names_and_types_by_node(
                    listener.node_name, listener.node_namespace
                )
                topics = {
                    wanted: [topic for topic, types in published if wanted in types]
                    for wanted in (DETECTIONS, LABEL_INFO, VISION_INFO)
                }
                if all(topics.values()):
                    return topics
        return None

    def _latched(self, message_type: Any, topic: str) -> Any:
        messages: list[Any] = []
        self._node.create_subscription(message_type, topic, messages.append, qos.LATCHED)
        return self._wait_for(lambda: messages)[-1]

    def _wait_for(self, find: Callable[[], T | None]) -> T:
        while not (found := find()):
            self.check_alive()
            if monotonic() > self._deadline:
                raise UwDetectorError(
                    f"no active detector node listens to {self.image_topic}: "
                    "check that one runs, with this image topic and the same ROS_DOMAIN_ID"
                )
            sleep(POLL_SECONDS)
        return found
