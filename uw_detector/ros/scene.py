"""A camera's tracking and positions. Each is imported and wired only once it is switched on."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from std_msgs.msg import Header

from uw_detector.detections import Detections
from uw_detector.errors import UwDetectorError, explain_missing_module, first_line
from uw_detector.imaging.compressed import Picture
from uw_detector.ros import qos
from uw_detector.ros.settings import NO_POSITION, Settings

if TYPE_CHECKING:
    from collections.abc import Sequence

    from uw_detector.ros.node import DetectorNode
    from uw_detector.ros.scene_positions import Positions
    from uw_detector.ros.scene_tracks import Tracks


def check_scene(settings: Settings) -> None:
    """Refuses settings that need a module which is missing."""
    if settings.tracking:
        try:
            import_module("uw_detector.scene.tracking")
        except ModuleNotFoundError as error:
            raise UwDetectorError(explain_missing_module(error)) from error


class Scene:
    """`track` and `locate` run on the worker. A fault in either never holds back detections."""

    def __init__(self, node: DetectorNode, name: str, outputs: qos.Outputs) -> None:
        self._node, self._name, self._outputs = node, name, outputs
        self._tracks: Tracks | None = None
        self._positions: Positions | None = None
        self._tracking_fault = ""

    def follow(self, image_topic: str) -> None:
        """Keeps in step with the settings."""
        settings = self._node.settings
        if settings.tracking and self._tracks is None:
            from uw_detector.ros.scene_tracks import Tracks

            self._tracks = Tracks(self._node, self._outputs)
        if settings.position != NO_POSITION and self._positions is None:
            from uw_detector.ros.scene_positions import Positions

            self._positions = Positions(self._node, self._name, self._outputs)
        if self._positions:
            self._positions.follow(settings.position, image_topic)

    def close(self) -> None:
        if self._positions:
            self._positions.close()

    def problem(self) -> str:
        return self._tracking_fault or (self._positions.problem if self._positions else "")

    def track(
        self,
        header: Header,
        arrival: float,
        picture: Picture,
        found: Detections,
        class_names: Sequence[str],
    ) -> tuple[Detections, list[str] | None]:
        ids, fault = None, ""
        if self._tracks and self._node.settings.tracking:
            try:
                found, ids = self._tracks.update(header, arrival, picture, found, class_names)
            except Exception as error:
                fault = f"No tracks: {first_line(error)}"
                self._node.log.warning(f"{self._name} tracks", fault)
        self._tracking_fault = fault
        return found, ids

    def locate(
        self,
        header: Header,
        arrival: float,
        picture: Picture,
        found: Detections,
        class_names: Sequence[str],
        ids: Sequence[str] | None,
    ) -> None:
        if self._positions:
            size = picture.width, picture.height
            self._positions.locate(header, arrival, size, found, class_names, ids)
