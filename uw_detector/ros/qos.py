"""Quality of service, named by purpose."""

from __future__ import annotations

from typing import Any

from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

try:
    from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import PublisherEventCallbacks, SubscriptionEventCallbacks

# Outputs are reliable, which suits both kinds of subscriber.
RESULTS = QoSProfile(depth=10)
PICTURES = QoSProfile(depth=1)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# Best effort hears both kinds of publisher.
TRANSFORMS = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
STATIC_TRANSFORMS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# The executor empties this queue at once. It only lets a burst be counted, not lost.
FRAME_QUEUE = 4
PACKET_QUEUE = 64  # a lost packet of video costs every frame up to the next key frame


def frames(reliable: bool, latched: bool = False, depth: int = FRAME_QUEUE) -> QoSProfile:
    policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
    durability = DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
    return QoSProfile(depth=depth, reliability=policy, durability=durability)


def no_events() -> SubscriptionEventCallbacks:
    """Silences rclpy's warning of a QoS mismatch, for a subscriber that mends it."""
    return SubscriptionEventCallbacks(use_default_callbacks=False)


class Outputs:
    """Publishers and services under one prefix, which are destroyed together."""

    def __init__(self, node: Node, prefix: str = "") -> None:
        self._node = node
        self._prefix = f"{prefix}/" if prefix else ""
        self._publishers: list[Publisher] = []
        self._services: list[Any] = []

    def add(self, message_type: Any, topic: str, profile: QoSProfile = RESULTS) -> Publisher:
        # The executor would go through each publisher's event handlers on every frame.
        events = PublisherEventCallbacks(use_default_callbacks=False)
        publisher = self._node.create_publisher(
            message_type, self._prefix + topic, profile, event_callbacks=events
        )
        self._publishers.append(publisher)
        return publisher

    def serve(self, service_type: Any, name: str, answer: Any) -> None:
        self._services.append(self._node.create_service(service_type, self._prefix + name, answer))

    def destroy(self) -> None:
        while self._services:
            self._node.destroy_service(self._services.pop())
        while self._publishers:
            self._node.destroy_publisher(self._publishers.pop())
