"""A camera's tracking and positions. Each is imported and wired only once it is switched on."""

from __future__ import annotations

from collections import deque
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from rclpy.node import Node

from uw_detector.errors import UwDetectorError, explain_missing_module, first_line
from uw_detector.messages import NANOSECONDS
from uw_detector.ros import qos
from uw_detector.ros.node.animal_list import AnimalList
from uw_detector.ros.node.log import ThrottledLog
from uw_detector.ros.node.settings import NO_POSITION, Settings
from uw_detector.ros.node.sighting import Sighting
from uw_detector.ros.node.transforms import Transforms
from uw_detector.support.arrays import Image

if TYPE_CHECKING:
    from uw_detector.ros.node.positions import Positions
    from uw_detector.scene.tracking import Tracker

FRAMES_JUDGED = 10
UNFOLLOWED = "The frames cannot be matched with each other, so counts may be wrong"
UNPLACED = "No positions: target_frame needs position:=range or position:=depth"


class World(NamedTuple):
    """What the cameras share."""

    animals: AnimalList
    transforms: Transforms


def check_scene(settings: Settings) -> None:
    """Refuses settings that need a module which is missing."""
    try:
        if settings.follows_animals:
            import_module("uw_detector.scene.animals")
        if settings.target_frame:
            import_module("tf2_msgs.msg")
    except ModuleNotFoundError as error:
        raise UwDetectorError(explain_missing_module(error)) from error


class Scene:
    """`track` and `locate` run on the worker. A fault in either never holds back detections."""

    def __init__(
        self, node: Node, log: ThrottledLog, name: str, outputs: qos.Outputs, world: World
    ) -> None:
        self._node, self._log, self._name, self._outputs = node, log, name, outputs
        self._world = world
        self.tracker: Tracker | None = None
        self._positions: Positions | None = None
        self._unfollowed: deque[bool] = deque(maxlen=FRAMES_JUDGED)
        self._fault = ""

    def follow(self, settings: Settings, image_topic: str) -> None:
        """Keeps in step with the settings."""
        if settings.follows_animals and self.tracker is None:
            from uw_detector.scene.tracking import Tracker

            self.tracker = Tracker()
        if settings.position != NO_POSITION and self._positions is None:
            from uw_detector.ros.node.positions import Positions

            given = self._node, self._log, self._name, self._outputs
            self._positions = Positions(*given, *self._world)
        if self._positions:
            self._positions.follow(settings, image_topic)

    def close(self) -> None:
        if self._positions:
            self._positions.close()

    def problem(self) -> str:
        return self._fault or (self._positions.problem if self._positions else "")

    def track(self, seen: Sighting, image: Image) -> Sighting:
        settings, fault = seen.settings, ""
        if self.tracker and settings.follows_animals:
            try:
                # Some cameras leave the stamp at zero.
                stamp = seen.moment.stamp or round(seen.moment.arrival * NANOSECONDS)
                tracked = self.tracker.update(image, seen.found, stamp, seen.size)
                ids = self._world.animals.ids_of(tracked.ids.tolist())
                seen = seen._replace(found=tracked.found, ids=ids, tracked=tracked)
                self._unfollowed.append(tracked.motion is None and len(tracked.found) > 0)
                if settings.target_frame:
                    fault = UNPLACED if settings.position == NO_POSITION else ""
                elif sum(self._unfollowed) > FRAMES_JUDGED / 2:
                    fault = UNFOLLOWED
            except Exception as error:
                fault = f"No tracks: {first_line(error)}"
        if fault:
            self._log.warning(f"{self._name} tracks", fault)
        self._fault = fault
        return seen

    def locate(self, seen: Sighting) -> None:
        if not (self._positions and self._positions.locate(seen)):
            self._world.animals.add(self._name, seen)
