"""The running counts of the list's animals, and the service that resets them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

from rclpy.node import Node
from std_msgs.msg import Header

from uw_detector.ros import qos
from uw_detector.ros.node import own_messages


@dataclass
class Tally:
    since: Any
    classes: dict[int, str] = field(default_factory=dict)  # of the animals counted, by id
    totals: Counter[str] = field(default_factory=Counter)
    counted_before: set[int] = field(default_factory=set)

    def set(self, number: int, class_name: str | None) -> None:
        if before := self.classes.pop(number, None):
            self.totals[before] -= 1
        if class_name and number not in self.counted_before:
            self.classes[number] = class_name
            self.totals[class_name] += 1


class CountPublisher:
    """Hold `lock` to call `publish`, or to change the tally."""

    def __init__(
        self,
        node: Node,
        outputs: qos.Outputs,
        lock: AbstractContextManager[Any],
        tally: Tally,
        class_names: Sequence[str],
    ) -> None:
        self._node, self._lock, self._tally = node, lock, tally
        self._header, self._class_names = Header(), class_names
        self._published: Counter[str] | None = None
        self._counts = outputs.add(own_messages.Counts, "counts", qos.LATCHED)
        outputs.serve(own_messages.ResetCounts, "reset_counts", self._reset)
        self.publish(self._header, class_names)

    def publish(self, header: Header, class_names: Sequence[str]) -> None:
        self._header, self._class_names = header, class_names
        if +self._tally.totals != self._published:
            self._published = +self._tally.totals
            self._counts.publish(self._message())

    def _reset(self, request: Any, response: Any) -> Any:
        with self._lock:
            response.counts, tally = self._message(), self._tally
            tally.counted_before.update(tally.classes)
            tally.classes, tally.totals = {}, Counter()
            tally.since, self._published = self._node.get_clock().now().to_msg(), None
            self.publish(self._header, self._class_names)
        return response

    def _message(self) -> Any:
        counts = dict.fromkeys(self._class_names, 0) | +self._tally.totals
        return own_messages.Counts(
            header=self._header,
            since=self._tally.since,
            class_names=list(counts),
            counts=list(counts.values()),
        )
