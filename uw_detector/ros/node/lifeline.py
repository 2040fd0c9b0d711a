"""Finds out whether a silent camera is really the node's own deafness.

A process that is killed while it writes to a Fast DDS shared-memory port can leave that port
deaf for good. Ports belong to a DDS participant, so only another participant hears again.
"""

from __future__ import annotations

from collections.abc import Sequence
from time import monotonic

from rclpy.node import Node

from uw_detector.ros.node.subscriber import Stream
from uw_detector.ros.side_node import SideNode

PATIENCE = 5.0  # seconds with a publisher but no frame
STEADY_AFTER = 100  # frames with no such silence between them
PROOF = 4  # frames that only the second participant hears


class Lifeline:
    """A camera that is merely slow or paused gets one too, so each try waits twice as long."""

    def __init__(self, node: Node) -> None:
        self._domain_id = node.context.get_domain_id()
        self._side: SideNode | None = None
        self._patience, self._steady = PATIENCE, 0
        self.call_off()

    @property
    def hears_more(self) -> bool:
        return self._wanted and self._overheard >= PROOF

    def call_off(self) -> None:
        self._silent_since, self._wanted, self._overheard = monotonic(), False, 0

    def heard(self) -> None:
        """The node itself has heard a frame."""
        self._steady = self._steady + 1 if monotonic() - self._silent_since < PATIENCE else 0
        if self._steady >= STEADY_AFTER:
            self._patience = PATIENCE
        self.call_off()

    def watch(self, streams: Sequence[Stream]) -> None:
        if not self._wanted:
            self.close()
        if monotonic() - self._silent_since > self._patience and not self._overheard:
            self.close()
            self._patience, self._steady, self._wanted = 2 * self._patience, 0, True
            self._side = SideNode("_uw_detector_lifeline", self._domain_id)
            for stream in streams:
                stream.subscribe(self._side.node, self._overhear)

    def close(self) -> None:
        side, self._side = self._side, None
        if side:
            side.close()

    def _overhear(self, _: object) -> None:
        self._overheard += self._wanted
