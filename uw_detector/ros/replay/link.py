"""Finds a running detector node, sends it frames and collects its results."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from time import monotonic, sleep
from typing import Any, NamedTuple, TypeVar

from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.qos import QoSProfile
from sensor_msgs.msg import CompressedImage, Image
from vision_msgs.msg import Detection2DArray, LabelInfo, VisionInfo

from uw_detector.detections import Detections
from uw_detector.errors import UwDetectorError
from uw_detector.messages import read_detections, read_stamp
from uw_detector.recordings.bag_types import DETECTIONS, TYPES
from uw_detector.ros import qos
from uw_detector.ros.images import COMPRESSED

T = TypeVar("T")
LABEL_INFO, VISION_INFO = "vision_msgs/msg/LabelInfo", "vision_msgs/msg/VisionInfo"
POLL_SECONDS = 0.02
START_SECONDS = 600  # TensorRT builds its engine at start-up; a node that dies is seen at once
EVERY_MESSAGE = QoSProfile(depth=100)


class Answer(NamedTuple):
    stamp: int
    found: Detections
    arrival: float


class Link(ABC):
    """A way to a detector node. `received` fills with serialised results and their arrivals."""

    image_topic: str
    class_names: tuple[str, ...]
    setup: str

    def __init__(self) -> None:
        self.received: SimpleQueue[tuple[bytes, float]] = SimpleQueue()

    @abstractmethod
    def send(self, image: bytes) -> float:
        """Publishes a serialised image, and returns the time at which it began to."""

    def check_alive(self) -> None:  # noqa: B027 (a node that runs elsewhere cannot be checked)
        """Raises if the node is known to have died."""

    def next_answer(self, timeout: float) -> Answer:
        """Raises queue.Empty if none comes in time."""
        data, arrival = self.received.get(timeout=max(timeout, 0))
        # rosbags does this several times as fast as rclpy.
        message: Any = TYPES.deserialize_cdr(data, DETECTIONS)
        return Answer(
            read_stamp(message.header), read_detections(message, self.class_names), arrival
        )


class DirectLink(Link):
    """Waits for the node that listens to `topic`. One that does not send only listens."""

    def __init__(self, node: Node, topic: str, timeout: float, sends: bool = True) -> None:
        super().__init__()
        self._node, self._deadline = node, monotonic() + timeout
        try:
            kind = CompressedImage if topic.endswith(COMPRESSED) else Image
            self._publisher = node.create_publisher(kind, topic, qos.RESULTS) if sends else None
        except InvalidTopicNameException as error:
            raise UwDetectorError(f"{topic!r} is not a valid topic name") from error
        self.image_topic = node.resolve_topic_name(topic)
        topics = self._wait_for(self._find_outputs)
        for results in topics[DETECTIONS]:  # of every camera: the stamps tell which are ours
            node.create_subscription(
                Detection2DArray,
                results,
                lambda data: self.received.put((data, monotonic())),
                EVERY_MESSAGE,
                raw=True,
            )
        labels = self._latched(LabelInfo, topics[LABEL_INFO][0])
        self.class_names = tuple(entry.class_name for entry in labels.class_map)
        self.threshold: float = labels.threshold
        self.setup = self._latched(VisionInfo, topics[VISION_INFO][0]).method

    def send(self, image: bytes) -> float:
        assert self._publisher is not None
        start = monotonic()
        self._publisher.publish(image)
        return start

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
            if monotonic() > self._deadline:
                raise UwDetectorError(
                    f"no active detector node listens to {self.image_topic}: "
                    "check that one runs, with this image topic and the same ROS_DOMAIN_ID"
                )
            sleep(POLL_SECONDS)
        return found
