"""A second way in for frames, for when the node's own has broken.

A process that is killed while it writes to a Fast DDS shared-memory port can leave that port
deaf for good. Ports belong to a DDS participant, so only another participant hears again.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import count
from time import monotonic
from typing import Any

from rclpy.node import Node

from uw_detector.ros.node.subscriber import Stream
from uw_detector.ros.side_node import SideNode

PATIENCE = 5.0  # seconds with a publisher but no frame
STEADY_AFTER = 100  # frames with no such silence between them
SKIPPED = 3


class Lifeline:
    """A camera that is merely slow or paused gets one too, so each try waits twice as long."""

    def __init__(self, node: Node, on_image: Callable[[Any], None]) -> None:
        self._node, self._on_image = node, on_image
        self._side: SideNode | None = None
        self._patience, self._steady = PATIENCE, 0
        self.call_off()

    def call_off(self) -> None:
        """No frame can be expected yet."""
        self._silent_since, self._wanted = monotonic(), False

    def heard(self, by_lifeline: bool = False) -> None:
        self._steady = self._steady + 1 if monotonic() - self._silent_since < PATIENCE else 0
        if self._steady >= STEADY_AFTER:
            self._patience = PATIENCE
        self._silent_since, self._wanted = monotonic(), by_lifeline

    def watch(self, stream: Stream) -> None:
        if not self._wanted:
            self.close()
        if monotonic() - self._silent_since > self._patience:
            self._open(stream)

    def close(self) -> None:
        side, self._side = self._side, None
        if side:
            side.close()

    def _open(self, stream: Stream) -> None:
        self.close()
        self._patience, self._steady, self._wanted = 2 * self._patience, 0, True
        arrivals = count()

        def hear(message: Any) -> None:
            # If the usual subscription works, it has called this off by now: nothing comes twice.
            arrival = next(arrivals)
            if arrival >= SKIPPED and self._wanted:
                if arrival == SKIPPED:
                    self._node.get_logger().warning(
                        f"{stream.topic} reaches the node only through a second DDS "
                        "participant: its own port is broken, and its services may not answer"
                    )
                self.heard(by_lifeline=True)
                self._on_image(message)

        self._side = SideNode("_uw_detector_lifeline", self._node.context.get_domain_id())
        stream.subscribe(self._side.node, hear)
