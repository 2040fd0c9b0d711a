"""A camera's subscription, kept in step with its publishers."""

from __future__ import annotations

from collections.abc import Callable
from itertools import count
from time import monotonic
from typing import Any, NamedTuple

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy
from rclpy.subscription import Subscription
from sensor_msgs.msg import CompressedImage, Image

from uw_detector.options import AUTO
from uw_detector.ros import qos
from uw_detector.ros.lifeline import Lifeline
from uw_detector.ros.settings import RELIABLE

IMAGE_TYPES = {"sensor_msgs/msg/Image": Image, "sensor_msgs/msg/CompressedImage": CompressedImage}
COMPRESSED = "/compressed"
TOPICS_LISTED = 12
LIFELINE_AFTER = 5.0  # seconds with a publisher but no frame
LIFELINE_SKIPS = 3


class Stream(NamedTuple):
    topic: str
    message_type: Any
    reliable: bool

    def __str__(self) -> str:
        reliability = "reliable" if self.reliable else "best effort"
        return f"{self.topic} ({self.message_type.__name__}, {reliability})"


class ImageSource:
    def __init__(self, node: Node, topic: str, on_image: Callable[[Any], None]) -> None:
        self._node = node
        self._on_image = on_image
        self._subscription: Subscription | None = None
        self._lifeline: Lifeline | None = None
        self._heard()
        self.topic: str = node.resolve_topic_name(topic)
        # A guess until a publisher shows. Some bridges publish only once they see a subscriber.
        kind = CompressedImage if self.topic.endswith(COMPRESSED) else Image
        self.stream = Stream(self.topic, kind, reliable=True)

    def follow(self, reliability: str) -> None:
        """Subscribes, or subscribes anew if the publishers have changed."""
        offered = self._offered()
        wanted = offered or self.stream
        if reliability != AUTO:
            wanted = wanted._replace(reliable=reliability == RELIABLE)
        if self._subscription is None or wanted != self.stream:
            self.close()
            self.stream = wanted
            self._subscription = self._subscribe(self._node, self._hear)
            self._heard()
            self._node.get_logger().info(f"Listening to {wanted}")
        if offered is None:
            self._heard()
        if not self._lifeline_wanted:
            self._close_lifeline()
        if monotonic() - self._silent_since > self._patience:
            self._open_lifeline()

    def close(self) -> None:
        self._close_lifeline()
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def explain_silence(self) -> str:
        offered = self._offered()
        if offered is None:
            others = self._node.get_publishers_info_by_topic(self.topic)
            if others:
                return f"{self.topic} carries {others[0].topic_type}, not images"
            topics = ", ".join(self._image_topics()[:TOPICS_LISTED]) or "none"
            return f"nothing publishes {self.topic}. Image topics that exist: {topics}"
        if self.stream.reliable and not offered.reliable:
            return f"{offered.topic} is best effort, so reliability must be auto or best_effort"
        return (
            f"{offered.topic} has a publisher, but no frames arrive. If the camera is running, "
            "large frames are being lost: give its process config/fastdds.xml"
        )

    def _subscribe(self, node: Node, on_image: Callable[[Any], None]) -> Subscription:
        return node.create_subscription(
            self.stream.message_type,
            self.stream.topic,
            on_image,
            qos.frames(self.stream.reliable),
            callback_group=ReentrantCallbackGroup(),  # runs while a parameter change waits
            event_callbacks=qos.no_events(),
        )

    def _heard(self, by_lifeline: bool = False) -> None:
        self._silent_since, self._patience = monotonic(), LIFELINE_AFTER
        self._lifeline_wanted = by_lifeline

    def _hear(self, message: Any) -> None:
        self._heard()
        self._on_image(message)

    def _open_lifeline(self) -> None:
        """A camera that is merely paused gets one too, so each further try waits twice as long."""
        self._close_lifeline()
        self._patience *= 2
        self._lifeline_wanted = True
        arrivals = count()

        def hear(message: Any) -> None:
            # If the usual subscription works, it has called this off by now: nothing comes twice.
            arrival = next(arrivals)
            if arrival >= LIFELINE_SKIPS and self._lifeline_wanted:
                if arrival == LIFELINE_SKIPS:
                    self._node.get_logger().warning(
                        f"{self.stream.topic} reaches the node only through a second DDS "
                        "participant: its own port is broken, and its services may not answer"
                    )
                self._heard(by_lifeline=True)
                self._on_image(message)

        domain_id = self._node.context.get_domain_id()
        self._lifeline = Lifeline(domain_id, lambda node: self._subscribe(node, hear))

    def _close_lifeline(self) -> None:
        lifeline, self._lifeline = self._lifeline, None
        if lifeline:
            lifeline.close()

    def _offered(self) -> Stream | None:
        for topic in (self.topic, self.topic + COMPRESSED):
            publishers = self._node.get_publishers_info_by_topic(topic)
            for type_name, message_type in IMAGE_TYPES.items():
                kinds = {p.qos_profile.reliability for p in publishers if p.topic_type == type_name}
                if kinds:
                    return Stream(topic, message_type, kinds == {ReliabilityPolicy.RELIABLE})
        return None

    def _image_topics(self) -> list[str]:
        ours = {publisher.topic_name for publisher in self._node.publishers}
        return sorted(
            topic
            for topic, types in self._node.get_topic_names_and_types()
            if topic not in ours
            and IMAGE_TYPES.keys() & types
            and self._node.count_publishers(topic)
        )
