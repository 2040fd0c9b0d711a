"""A camera's topic, in whichever form it is published."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.utilities import get_rmw_implementation_identifier
from sensor_msgs.msg import CompressedImage, Image

from uw_detector.options import AUTO
from uw_detector.ros.images import COMPRESSED
from uw_detector.ros.node.lifeline import Lifeline
from uw_detector.ros.node.settings import RELIABLE
from uw_detector.ros.node.subscriber import Stream, Subscriber, offered, type_name

IMAGE_TYPES = Image, CompressedImage
TOPICS_LISTED = 12
FAST_DDS = "fastrtps"
CURES_FOR_LOSS = {
    FAST_DDS: "give its process config/fastdds.xml",
    "cyclonedds": "raise net.core.rmem_max and Cyclone DDS's SocketReceiveBufferSize",
}


class ImageSource:
    def __init__(self, node: Node, topic: str, on_image: Callable[[Any], None]) -> None:
        self._node, self._on_image = node, on_image
        self._middleware = get_rmw_implementation_identifier().split("_")[1]
        self._lifeline = Lifeline(node, on_image)
        self.topic: str = node.resolve_topic_name(topic)
        # A guess until a publisher shows. Some bridges publish only once they see a subscriber.
        kind = CompressedImage if self.topic.endswith(COMPRESSED) else Image
        self._subscriber = Subscriber(node, Stream(self.topic, kind, reliable=True), self._hear)

    @property
    def stream(self) -> Stream:
        return self._subscriber.stream

    def follow(self, reliability: str) -> None:
        published = self._offered()
        wanted = (published or self.stream)._replace(latched=False)  # an old frame is of no use
        if reliability != AUTO:
            wanted = wanted._replace(reliable=reliability == RELIABLE)
        if changed := self._subscriber.follow(wanted):
            self._node.get_logger().info(f"Listening to {wanted}")
        if changed or published is None or self._middleware != FAST_DDS:
            self._lifeline.call_off()
        self._lifeline.watch(wanted)

    def close(self) -> None:
        self._lifeline.close()
        self._subscriber.close()

    def explain_silence(self) -> str:
        published = self._offered()
        if published is None:
            if others := self._node.get_publishers_info_by_topic(self.topic):
                return f"{self.topic} carries {others[0].topic_type}, not images"
            topics = ", ".join(self._image_topics()[:TOPICS_LISTED]) or "none"
            router = ". Is Zenoh's router running?" if self._middleware == "zenoh" else ""
            return f"nothing publishes {self.topic}. Image topics that exist: {topics}{router}"
        if self.stream.reliable and not published.reliable:
            return f"{published.topic} is best effort, so reliability must be auto or best_effort"
        cure = CURES_FOR_LOSS.get(self._middleware, "have it publish reliably, or compressed")
        return (
            f"{published.topic} has a publisher, but no frames arrive. If the camera is running, "
            f"large frames are being lost: {cure}"
        )

    def _hear(self, message: Any) -> None:
        self._lifeline.heard()
        self._on_image(message)

    def _offered(self) -> Stream | None:
        topics = self.topic, self.topic + COMPRESSED
        return next(filter(None, (offered(self._node, it, *IMAGE_TYPES) for it in topics)), None)

    def _image_topics(self) -> list[str]:
        ours = {publisher.topic_name for publisher in self._node.publishers}
        return sorted(
            topic
            for topic, types in self._node.get_topic_names_and_types()
            if topic not in ours
            and set(map(type_name, IMAGE_TYPES)) & set(types)
            and self._node.count_publishers(topic)
        )
