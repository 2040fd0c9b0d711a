"""The node's one list of animals, which all its cameras feed."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING

from rclpy.node import Node

from uw_detector.ros import qos
from uw_detector.ros.node import own_messages
from uw_detector.ros.node.counts import CountPublisher, Tally
from uw_detector.ros.node.sighting import Sighting
from uw_detector.ros.node.snapshot import Snapshot

if TYPE_CHECKING:
    from uw_detector.ros.node.map_messages import MapPublisher
    from uw_detector.scene.animals import Animals
    from uw_detector.scene.position import Placements
    from uw_detector.scene.viewpoint import Viewpoint

ALL = ""  # in place of a camera's name


class AnimalList:
    """`outputs` has an entry for ALL, and one for each named camera."""

    def __init__(self, node: Node, outputs: Mapping[str, qos.Outputs]) -> None:
        self._node, self._outputs = node, outputs
        self._lock = threading.Lock()  # both the worker and the executor add to it
        self._animals: Animals | None = None
        self._tallies: dict[str, Tally] = {}
        self._counts: dict[str, CountPublisher] = {}
        self._map: MapPublisher | None = None
        self._frame = ""

    def inherit(self, other: AnimalList) -> None:
        self._animals, self._tallies, self._frame = other._animals, other._tallies, other._frame

    def follow(self, snapshot: Snapshot) -> None:
        """Keeps in step with the settings, and publishes what is due."""
        settings = snapshot.settings
        with self._lock:
            if settings.follows_animals and self._animals is None:
                from uw_detector.scene.animals import Animals

                self._animals, now = Animals(), self._node.get_clock().now().to_msg()
                self._tallies = {name: Tally(now) for name in self._outputs}
            if (animals := self._animals) is None:
                return
            animals.revisit_distance = settings.revisit_distance
            animals.drift = settings.navigation_drift
            for name in self._tallies.keys() - self._counts.keys() if own_messages.Counts else ():
                given = self._outputs[name], self._lock, self._tallies[name]
                self._counts[name] = CountPublisher(
                    self._node, *given, snapshot.detector.class_names
                )
            if settings.target_frame and self._map is None:
                from uw_detector.ros.node.map_messages import MapPublisher

                self._map = MapPublisher(self._node, self._outputs[ALL], animals.confirmed)
            if settings.target_frame not in ("", self._frame):
                self._frame = settings.target_frame
                animals.forget_places()
                self._pass_on_changes(animals)
            if self._map:
                self._map.prepare(self._frame, snapshot.detector.class_names)
        if self._map:
            self._map.publish()

    def ids_of(self, tracks: list[int]) -> list[str] | None:
        with self._lock:
            animals = self._animals
            return [str(it.id) for it in animals.of_tracks(tracks)] if animals else None

    def add(
        self,
        camera: str,
        seen: Sighting,
        view: Viewpoint | None = None,
        placed: Placements | None = None,
    ) -> Sighting:
        """With the ids that its animals prove to have."""
        with self._lock:
            if not (self._animals and seen.tracked):
                return seen
            if seen.settings.target_frame != self._frame:
                view = placed = None
            animals = self._animals.add(seen.tracked, seen.class_names, view, placed, camera)
            self._pass_on_changes(self._animals)
            for name in {ALL, camera} & self._counts.keys():
                self._counts[name].publish(seen.header, seen.class_names)
        return seen._replace(ids=[str(it.id) for it in animals])

    def _pass_on_changes(self, animals: Animals) -> None:
        changed, animals.changed = animals.changed, set()
        for number in changed:
            animal = animals.confirmed.get(number)
            for name, tally in self._tallies.items():
                counts = animal and (name == ALL or name in animal.cameras)
                tally.set(number, animal.class_name if animal and counts else None)
        if self._map:
            self._map.changed |= changed
