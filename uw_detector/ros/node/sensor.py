"""The newest messages of a sensor that accompanies a camera."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from time import monotonic
from typing import Any

from rclpy.node import Node

from uw_detector.messages import read_stamp
from uw_detector.ros.node.sighting import Moment
from uw_detector.ros.node.subscriber import Stream, Subscriber, offered


class Sensor:
    def __init__(
        self,
        node: Node,
        message_type: Any,
        topic: str,
        kept: int,
        on_message: Callable[[], None] = lambda: None,
    ) -> None:
        self._node, self._on_message = node, on_message
        self.topic: str = node.resolve_topic_name(topic)
        self._messages: deque[tuple[Moment, Any]] = deque(maxlen=kept)
        self._unheard = Stream(self.topic, message_type)
        self._subscriber = Subscriber(node, self._unheard, self._receive)
        self.close = self._subscriber.close

    def follow(self) -> None:
        published = offered(self._node, self.topic, self._unheard.message_type)
        self._subscriber.follow(published or self._unheard)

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
