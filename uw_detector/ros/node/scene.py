"""A camera's tracking and positions. Each is imported and wired only once it is switched on."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from rclpy.node import Node

from uw_detector.errors import UwDetectorError, explain_missing_module, first_line
from uw_detector.ros import qos
from uw_detector.ros.node.log import ThrottledLog
from uw_detector.ros.node.settings import NO_POSITION, Settings
from uw_detector.ros.node.sighting import Sighting
from uw_detector.ros.node.snapshot import Snapshot
from uw_detector.support.arrays import Image

if TYPE_CHECKING:
    from uw_detector.ros.node.positions import Positions
    from uw_detector.ros.node.tracks import Tracks


def check_scene(settings: Settings) -> None:
    """Refuses settings that need a module which is missing."""
    if settings.tracking:
        try:
            import_module("uw_detector.scene.tracking")
        except ModuleNotFoundError as error:
            raise UwDetectorError(explain_missing_module(error)) from error


class Scene:
    """`track` and `locate` run on the worker. A fault in either never holds back detections."""

    def __init__(self, node: Node, log: ThrottledLog, name: str, outputs: qos.Outputs) -> None:
        self._node, self._log, self._name, self._outputs = node, log, name, outputs
        self._tracks: Tracks | None = None
        self._earlier: Tracks | None = None
        self._positions: Positions | None = None
        self._tracking_fault = ""

    def inherit(self, other: Scene) -> None:
        """Its tracks and counts go on here."""
        self._earlier = other._tracks or other._earlier

    def follow(self, snapshot: Snapshot, image_topic: str) -> None:
        """Keeps in step with the settings."""
        settings = snapshot.settings
        if settings.tracking and self._tracks is None:
            from uw_detector.ros.node.tracks import Tracks

            self._tracks = Tracks(
                self._node, self._outputs, snapshot.detector.class_names, self._earlier
            )
            self._earlier = None
        if settings.position != NO_POSITION and self._positions is None:
            from uw_detector.ros.node.positions import Positions

            self._positions = Positions(self._node, self._log, self._name, self._outputs)
        if self._positions:
            self._positions.follow(settings.position, image_topic)

    def close(self) -> None:
        if self._positions:
            self._positions.close()

    def problem(self) -> str:
        return self._tracking_fault or (self._positions.problem if self._positions else "")

    def track(self, seen: Sighting, image: Image) -> Sighting:
        fault = ""
        if self._tracks and seen.settings.tracking:
            try:
                seen = self._tracks.update(seen, image)
            except Exception as error:
                fault = f"No tracks: {first_line(error)}"
                self._log.warning(f"{self._name} tracks", fault)
        self._tracking_fault = fault
        return seen

    def locate(self, seen: Sighting) -> None:
        if self._positions:
            self._positions.locate(seen)
