"""A camera's subscription, kept in step with its publishers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy
from rclpy.subscription import Subscription
from sensor_msgs.msg import CompressedImage, Image

from uw_detector.options import AUTO
from uw_detector.ros import qos
from uw_detector.ros.settings import RELIABLE

IMAGE_TYPES = {"sensor_msgs/msg/Image": Image, "sensor_msgs/msg/CompressedImage": CompressedImage}
COMPRESSED = "/compressed"
TOPICS_LISTED = 12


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
        self.topic: str = node.resolve_topic_name(topic)
        # A guess until a publisher shows. Some bridges publish only once they see a subscriber.
        kind = CompressedImage if self.topic.endswith(COMPRESSED) else Image
        self.stream = Stream(self.topic, kind, reliable=True)

    def follow(self, reliability: str) -> None:
        """Subscribes, or subscribes anew if the publishers have changed."""
        wanted = self._offered() or self.stream
        if reliability != AUTO:
            wanted = wanted._replace(reliable=reliability == RELIABLE)
        if self._subscription is not None and wanted == self.stream:
            return
        self.close()
        self.stream = wanted
        self._subscription = self._node.create_subscription(
            wanted.message_type,
            wanted.topic,
            self._on_image,
            qos.frames(wanted.reliable),
            callback_group=ReentrantCallbackGroup(),  # runs while a parameter change waits
            event_callbacks=qos.no_events(),
        )
        self._node.get_logger().info(f"Listening to {wanted}")

    def close(self) -> None:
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
