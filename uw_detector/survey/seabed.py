"""Where the camera was over the seabed at each frame, and how much of the seabed it saw."""

from __future__ import annotations

import cmath
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import shapely

from uw_detector import options
from uw_detector.scene.lens import Lens
from uw_detector.scene.motion import moved
from uw_detector.scene.position import GRID, MIN_GRAZING, downward, on_seabed
from uw_detector.support.arrays import Array
from uw_detector.survey.navigation import Navigation, Pose

FOOTPRINTS_PER_UNION = 100
OUTLINE_TOLERANCE = 0.002  # metres
HORIZON = 0.02  # a ray that descends less is bent down to this, far beyond any reach


@dataclass(frozen=True)
class Mounting:
    """What the user says of the camera. Lengths are in metres and angles in degrees."""

    tilt: float | None = None  # below the vehicle's forward direction
    range_offset: float = 0.0  # above the altimeter
    forward: float = 0.0  # ahead of the point that odometry follows
    altitude: float | None = None  # in place of an altimeter
    field_of_view: float | None = None  # in place of a calibration
    max_distance: float = options.SURVEY_DISTANCE  # along the seabed, to the farthest animals


class Viewpoint(NamedTuple):
    lens: Lens
    height: float
    position: Array  # x, y
    rotation: Array  # from the optical frame to the world

    @property
    def down(self) -> Array:
        return np.asarray(-self.rotation[2])

    def to_world(self, points: Array) -> Array:
        return np.asarray(points @ self.rotation[:2].T + self.position)


class Seabed:
    """With no odometry, the camera's way is reckoned from the motion in the pictures."""

    def __init__(self, navigation: Navigation, mounting: Mounting) -> None:
        self._navigation, self._mounting = navigation, mounting
        needs = {
            "a calibration (CameraInfo or --fov)": navigation.lens or mounting.field_of_view,
            "the altitude (a Range topic or --altitude)": navigation.ranges or mounting.altitude,
            "the camera's tilt (--tilt)": mounting.tilt is not None,
        }
        self.lacking = [need for need, met in needs.items() if not met]
        up = -downward(mounting.tilt or 0)
        self._optical_to_body = np.array([np.cross(up, (1, 0, 0)), (-1, 0, 0), up])
        self._lens: Lens | None = None
        self._border = np.zeros((0, 3))
        self._reckoned: tuple[complex, complex] = 0j, 1 + 0j  # position and heading
        self._last: Viewpoint | None = None
        self._motion = np.eye(3)  # since `_last`
        self._footprints: list[shapely.Geometry] = []
        self._unions: list[shapely.Geometry] = []

    def add(
        self, stamp: int, size: tuple[int, int], pose: Pose | None, motion: Array | None
    ) -> Viewpoint | None:
        """Takes in a frame. None if its viewpoint is not known."""
        self._motion = self._motion if motion is None else motion @ self._motion
        if self.lacking or (pose is None and self._navigation.odometry):
            return None
        mounting, body = self._mounting, pose.rotation if pose else np.eye(3)
        measured = self._navigation.ranges.nearest(stamp, options.RANGE_TIMEOUT) or math.nan
        # The altimeter leans with the vehicle.
        height = mounting.altitude or (measured + mounting.range_offset) * body[2, 2]
        if not height > 0:
            return None
        position = pose.position + mounting.forward * body[:2, 0] if pose else np.zeros(2)
        view = Viewpoint(self._lens_for(size), height, position, body @ self._optical_to_body)
        self._last = view = view if pose else self._reckon(view)
        self._motion = np.eye(3)
        self._cover(view)
        return view

    def seen(self) -> shapely.Geometry:
        """Ground that was passed twice is in it once."""
        return shapely.union_all([*self._unions, *self._footprints])

    def _lens_for(self, size: tuple[int, int]) -> Lens:
        if self._lens is None or self._lens.size != size:
            degrees, lens = self._mounting.field_of_view, self._navigation.lens
            known = lens and not degrees and lens.resized(size)
            self._lens = known or Lens.from_field_of_view(degrees or 0, size)
            outline = shapely.segmentize(shapely.box(0, 0, *size), max(size) / 16)
            rays = self._lens.rays(shapely.get_coordinates(outline))
            self._border = rays[np.isfinite(rays).all(axis=1)]
        return self._lens

    def _reckon(self, level: Viewpoint) -> Viewpoint:
        """Places `level`, which is at the origin, so that it sees what the last frame saw."""
        if last := self._last:
            pixels = (0.5 + 0.4 * GRID) * last.lens.size
            before = _ground(last, pixels)
            after = _ground(level, moved(pixels, self._motion))
            both = np.isfinite(before + after)
            if both.sum() > 2:
                before, after = before[both], after[both]
                turn = cmath.rect(
                    1, np.angle(np.vdot(after - after.mean(), before - before.mean()))
                )
                self._reckoned = before.mean() - turn * after.mean(), turn
        at, turn = self._reckoned
        heading = np.array([[turn.real, -turn.imag, 0], [turn.imag, turn.real, 0], [0, 0, 1]])
        position = np.array([at.real, at.imag])
        return level._replace(position=position, rotation=heading @ level.rotation)

    def _cover(self, view: Viewpoint) -> None:
        descents = self._border @ view.down
        if len(descents) < 3 or np.max(descents) < HORIZON:
            return
        points = view.to_world(self._border * view.height / np.maximum(descents, HORIZON)[:, None])
        reach = min(self._mounting.max_distance, view.height / math.tan(math.asin(MIN_GRAZING)))
        outline = shapely.Polygon(points).buffer(0)  # which mends one that crosses itself
        self._footprints.append(outline & shapely.Point(view.position).buffer(reach))
        if len(self._footprints) == FOOTPRINTS_PER_UNION:
            self._unions.append(shapely.union_all(self._footprints).simplify(OUTLINE_TOLERANCE))
            self._footprints.clear()


def _ground(view: Viewpoint, pixels: Array) -> Array:
    """As complex numbers."""
    points = view.to_world(on_seabed(view.lens.rays(pixels), view.down, view.height))
    return np.asarray(points @ (1, 1j))
