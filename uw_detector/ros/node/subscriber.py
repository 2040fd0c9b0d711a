"""A subscription that is kept in step with its publishers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from rclpy.subscription import Subscription

from uw_detector.ros import qos


class Stream(NamedTuple):
    topic: str
    message_type: Any
    reliable: bool = False
    latched: bool = False

    def __str__(self) -> str:
        reliability = "reliable" if self.reliable else "best effort"
        return f"{self.topic} ({self.message_type.__name__}, {reliability})"

    def subscribe(self, node: Node, on_message: Callable[[Any], None]) -> Subscription:
        may_be_video = self.message_type.__name__.startswith(("Compressed", "FFMPEG"))
        depth = qos.PACKET_QUEUE if may_be_video else qos.FRAME_QUEUE
        return node.create_subscription(
            self.message_type,
            self.topic,
            on_message,
            qos.frames(self.reliable, self.latched, depth),
            callback_group=ReentrantCallbackGroup(),
            event_callbacks=qos.no_events(),
        )


def type_name(message_type: Any) -> str:
    return f"{message_type.__module__.partition('.')[0]}/msg/{message_type.__name__}"


def offered(node: Node, topic: str, *message_types: Any) -> Stream | None:
    """The first of these types that is published. Reliable or latched if all its publishers are."""
    publishers = node.get_publishers_info_by_topic(topic)
    for kind in message_types:
        if profiles := [it.qos_profile for it in publishers if it.topic_type == type_name(kind)]:
            reliable = all(it.reliability == ReliabilityPolicy.RELIABLE for it in profiles)
            latched = all(it.durability == DurabilityPolicy.TRANSIENT_LOCAL for it in profiles)
            return Stream(topic, kind, reliable, latched)
    return None


class Subscriber:
    def __init__(self, node: Node, stream: Stream, on_message: Callable[[Any], None]) -> None:
        self._node, self.stream, self._on_message = node, stream, on_message
        self._subscription: Subscription | None = None

    def follow(self, wanted: Stream) -> bool:
        """True if it had to subscribe, or to subscribe anew."""
        if self._subscription is not None and wanted == self.stream:
            return False
        self.close()
        self.stream, self._subscription = wanted, wanted.subscribe(self._node, self._on_message)
        return True

    def close(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None
