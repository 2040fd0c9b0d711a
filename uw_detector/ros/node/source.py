"""A camera's topic, in whichever form it is published."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from importlib import import_module
from time import monotonic
from typing import TYPE_CHECKING, Any

from rclpy.node import Node
from rclpy.utilities import get_rmw_implementation_identifier
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from uw_detector.errors import explain_missing_module
from uw_detector.messages import PACKET_TYPES, TRANSPORTS, packet_format, stamp_and_frame
from uw_detector.options import AUTO
from uw_detector.ros.images import COMPRESSED
from uw_detector.ros.node.lifeline import Lifeline
from uw_detector.ros.node.settings import RELIABLE, Settings
from uw_detector.ros.node.sighting import VideoFrame
from uw_detector.ros.node.subscriber import Stream, Subscriber, offered, type_name
from uw_detector.video.names import codec_named

if TYPE_CHECKING:
    from uw_detector.ros.node.video import VideoInput

TOPICS_LISTED = 12
# Seconds after which the camera's other forms are tried: before its first frame, and after.
FIRST_PATIENCE, PATIENCE = 1.5, 30.0
FAST_DDS = "fastrtps"
CURES_FOR_LOSS = {
    FAST_DDS: "give its process config/fastdds.xml",
    "cyclonedds": "raise net.core.rmem_max and Cyclone DDS's SocketReceiveBufferSize",
}


@cache
def image_types() -> list[Any]:
    """The video types come with the packages that publish them, and are optional."""
    types = [Image, CompressedImage]
    for package, _, name in (it.split("/") for it in PACKET_TYPES):
        with suppress(ImportError, AttributeError):
            types.append(getattr(import_module(f"{package}.msg"), name))
    return types


class ImageSource:
    """A driver may advertise forms that it never sends, so the first to deliver is kept."""

    def __init__(self, node: Node, topic: str, on_frame: Callable[[Any], None]) -> None:
        self._node, self._on_frame = node, on_frame
        self._middleware = get_rmw_implementation_identifier().split("_")[1]
        self._lifeline = Lifeline(node)
        self.topic: str = node.resolve_topic_name(topic)
        # A guess until a publisher shows. Some bridges publish only once they see a subscriber.
        kind = CompressedImage if self.topic.endswith(COMPRESSED) else Image
        self._stream = Stream(self.topic, kind, reliable=True)
        self._subscribers: dict[str, Subscriber] = {}
        self._trying_others_from = 0.0
        self._video: VideoInput | None = None

    @property
    def name(self) -> str:
        return self._stream.topic

    @property
    def deaf(self) -> bool:
        return self._lifeline.hears_more

    def follow(self, settings: Settings) -> None:
        published = self._offered()
        chosen = published.get(self.name) or next(iter(published.values()), self._stream)
        wanted = {chosen.topic: chosen}
        if chosen.topic in self._subscribers and monotonic() > self._trying_others_from:
            wanted |= published
        for topic in self._subscribers.keys() - wanted.keys():
            self._subscribers.pop(topic).close()
        for topic, stream in wanted.items():
            stream = stream._replace(latched=False)  # an old frame is of no use
            if settings.reliability != AUTO:
                stream = stream._replace(reliable=settings.reliability == RELIABLE)
            subscriber = Subscriber(self._node, stream, partial(self._hear, topic))
            is_new = self._subscribers.setdefault(topic, subscriber).follow(stream)
            if is_new:
                self._node.get_logger().info(f"Listening to {stream}")
            if is_new and topic == chosen.topic:
                self._stream, self._trying_others_from = stream, monotonic() + FIRST_PATIENCE
                self._lifeline.call_off()
        if not published or self._middleware != FAST_DDS:
            self._lifeline.call_off()
        self._lifeline.watch([it.stream for it in self._subscribers.values()])

    def close(self) -> None:
        self._lifeline.close()
        while self._subscribers:
            self._subscribers.popitem()[1].close()
        video, self._video = self._video, None
        if video:
            video.close()

    def share(self, message: Any, settings: Settings) -> None:
        """Other nodes have the topic itself."""

    def explain_silence(self) -> str:
        published = self._offered().get(self.name)
        if published is None:
            for suffix in ("", *TRANSPORTS):
                for other in self._node.get_publishers_info_by_topic(self.topic + suffix):
                    package, is_video = (
                        other.topic_type.split("/")[0],
                        other.topic_type in PACKET_TYPES,
                    )
                    cause = f"which needs the package {package}" if is_video else "not images"
                    return f"{self.topic}{suffix} carries {other.topic_type}, {cause}"
            topics = ", ".join(self._image_topics()[:TOPICS_LISTED]) or "none"
            router = ". Is Zenoh's router running?" if self._middleware == "zenoh" else ""
            return f"nothing publishes {self.topic}. Image topics that exist: {topics}{router}"
        if self._stream.reliable and not published.reliable:
            return f"{published.topic} is best effort, so reliability must be auto or best_effort"
        cure = CURES_FOR_LOSS.get(self._middleware, "have it publish reliably, or compressed")
        return (
            f"{published.topic} has a publisher, but no frames arrive. If the camera is running, "
            f"large frames are being lost: {cure}"
        )

    def _hear(self, topic: str, message: Any) -> None:
        if topic != self.name:
            if topic not in self._subscribers or monotonic() < self._trying_others_from:
                return
            self._stream = self._subscribers[topic].stream
        self._trying_others_from = monotonic() + PATIENCE
        self._lifeline.heard()
        format = packet_format(message)
        if format is None:
            self._on_frame(message)
            return
        stamp, frame_id = stamp_and_frame(message)
        header = Header(stamp=stamp, frame_id=frame_id)
        if not (codec := codec_named(format)):
            self._on_frame(VideoFrame(header, None, f"{format[:40]!r} is not H.264 or H.265"))
            return
        try:
            if self._video is None:
                from uw_detector.ros.node.video import VideoInput

                self._video = VideoInput(self._on_frame)
            self._video.add(codec, bytes(message.data), header)
        except ModuleNotFoundError as error:
            self._on_frame(VideoFrame(header, None, explain_missing_module(error)))

    def _offered(self) -> dict[str, Stream]:
        topics = (self.topic + suffix for suffix in ("", *TRANSPORTS))
        streams = (offered(self._node, topic, *image_types()) for topic in topics)
        return {stream.topic: stream for stream in streams if stream}

    def _image_topics(self) -> list[str]:
        ours = {publisher.topic_name for publisher in self._node.publishers}
        return sorted(
            topic
            for topic, types in self._node.get_topic_names_and_types()
            if topic not in ours
            and {*map(type_name, image_types()), *PACKET_TYPES} & set(types)
            and self._node.count_publishers(topic)
        )
