"""/diagnostics: once a second, and at once when a level changes."""

from __future__ import annotations

from collections.abc import Mapping
from time import monotonic
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from uw_detector.ros import qos

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
PERIOD = 0.9  # just under four ticks of the watchdog


class Health(NamedTuple):
    level: bytes
    text: str


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._name = f"{node.get_namespace()}/{node.get_name()}".lstrip("/")
        self._publisher = qos.Outputs(node).add(DiagnosticArray, "/diagnostics")
        self._levels: list[bytes] = []
        self._last = 0.0

    def due(self, healths: list[Health]) -> bool:
        return [it.level for it in healths] != self._levels or monotonic() - self._last > PERIOD

    def status(
        self, part: str, hardware: str, health: Health, values: Mapping[str, float]
    ) -> DiagnosticStatus:
        return DiagnosticStatus(
            level=health.level,
            name=f"{self._name}: {part}",
            message=health.text,
            hardware_id=hardware,
            values=[KeyValue(key=key, value=str(round(it, 2))) for key, it in values.items()],
        )

    def publish(self, statuses: list[DiagnosticStatus]) -> None:
        self._levels, self._last = [status.level for status in statuses], monotonic()
        message = DiagnosticArray(status=statuses)
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)
