"""A camera's track ids, its running counts, and the service that resets them."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Sequence
from typing import Any

from rclpy.node import Node
from std_msgs.msg import Header

from uw_detector.messages import NANOSECONDS
from uw_detector.ros import qos
from uw_detector.ros.node import own_messages
from uw_detector.ros.node.sighting import Sighting
from uw_detector.scene.census import Census
from uw_detector.scene.tracking import Tracker
from uw_detector.support.arrays import Image


class Tracks:
    def __init__(
        self, node: Node, outputs: qos.Outputs, class_names: Sequence[str], earlier: Tracks | None
    ) -> None:
        self._node = node
        self._tracker: Tracker = earlier._tracker if earlier else Tracker()
        self._census: Census = earlier._census if earlier else Census()
        self._lock = threading.Lock()  # the worker counts, and the executor resets
        self._header = Header()
        self._since: Any = earlier._since if earlier else node.get_clock().now().to_msg()
        self._class_names = class_names
        self._published: Counter[str] = Counter()
        self._counts = own_messages.Counts and outputs.add(
            own_messages.Counts, "counts", qos.LATCHED
        )
        if self._counts:
            outputs.serve(own_messages.ResetCounts, "reset_counts", self._reset)
            self._publish()

    def update(self, seen: Sighting, image: Image) -> Sighting:
        # Some cameras leave the stamp at zero, and their tracks must age all the same.
        stamp = seen.moment.stamp or round(seen.moment.arrival * NANOSECONDS)
        self._tracker.memory = seen.settings.track_memory
        tracked = self._tracker.update(image, seen.found, stamp, seen.size)
        if self._counts:
            with self._lock:
                self._header, self._class_names = seen.header, seen.class_names
                self._census.add(tracked, seen.class_names)
                if self._census.counts() != self._published:
                    self._publish()
        return seen._replace(found=tracked.found, ids=list(map(str, tracked.ids.tolist())))

    def _reset(self, request: Any, response: Any) -> Any:
        with self._lock:
            response.counts = self._message()
            self._census.reset()
            self._since = self._node.get_clock().now().to_msg()
            self._publish()
        return response

    def _publish(self) -> None:
        self._published = self._census.counts()
        self._counts.publish(self._message())

    def _message(self) -> Any:
        counts = dict.fromkeys(self._class_names, 0) | self._census.counts()
        return own_messages.Counts(
            header=self._header,
            since=self._since,
            class_names=list(counts),
            counts=list(counts.values()),
        )
