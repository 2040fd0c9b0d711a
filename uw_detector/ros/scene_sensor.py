"""The newest messages of a sensor that accompanies a camera."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from time import monotonic
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from rclpy.subscription import Subscription

from uw_detector.messages import read_stamp
from uw_detector.ros import qos
from uw_detector.ros.sighting import Moment


class Sensor:
    def __init__(
        self,
        node: Node,
        message_type: Any,
        topic: str,
        kept: int,
        on_message: Callable[[], None] = lambda: None,
    ) -> None:
        self._node, self._type, self._on_message = node, message_type, on_message
        self.topic: str = node.resolve_topic_name(topic)
        self._messages: deque[tuple[Moment, Any]] = deque(maxlen=kept)
        self._subscription: Subscription | None = None
        self._profile = qos.frames(reliable=False)

    def follow(self) -> None:
        """Subscribes, and is reliable or latched while all the publishers are."""
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        reliable = {it.qos_profile.reliability for it in publishers} == {ReliabilityPolicy.RELIABLE}
        profile = qos.frames(reliable)
        if {it.qos_profile.durability for it in publishers} == {DurabilityPolicy.TRANSIENT_LOCAL}:
            profile.durability = DurabilityPolicy.TRANSIENT_LOCAL
        if self._subscription is None or profile != self._profile:
            self.close()
            self._profile = profile
            self._subscription = self._node.create_subscription(
                self._type,
                self.topic,
                self._receive,
                profile,
                callback_group=ReentrantCallbackGroup(),
                event_callbacks=qos.no_events(),
            )

    def close(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def nearest(self, moment: Moment) -> tuple[float, Any]:
        """The message nearest in time, and by how many seconds it is the later. None if none."""
        offsets = [
            (when.after(moment), message) for when, message in reversed(self._messages.copy())
        ]
        return min(offsets, key=lambda it: abs(it[0]), default=(-math.inf, None))

    def newest(self) -> tuple[Moment, Any] | None:
        return self._messages[-1] if self._messages else None

    def _receive(self, message: Any) -> None:
        self._messages.append((Moment(read_stamp(message.header), monotonic()), message))
        self._on_message()
