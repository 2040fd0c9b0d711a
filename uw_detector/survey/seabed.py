"""Where the camera was over the seabed at each frame, and how much of the seabed it saw."""

from __future__ import annotations

import cmath
import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import shapely

from uw_detector import options
from uw_detector.errors import UwDetectorError
from uw_detector.recordings import Frame
from uw_detector.scene.lens import Lens
from uw_detector.scene.motion import moved
from uw_detector.scene.position import GRID, MIN_GRAZING, downward
from uw_detector.scene.readings import Instant
from uw_detector.scene.tracking import Tracked
from uw_detector.scene.viewpoint import Echo, Viewpoint, camera_in, is_ned, with_altitude
from uw_detector.support.arrays import Array
from uw_detector.survey.navigation import ODOMETER, Navigation

FOOTPRINTS_PER_UNION = 100
OUTLINE_TOLERANCE = 0.002  # metres
HORIZON = 0.02  # a ray that descends less is bent down to this, far beyond any reach
APART = 1000.0  # metres between frames that share no ground, and whose places are not known
NED_TO_ENU = np.array([[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, -1, 0], [0, 0, 0, 1]])
FLU_TO_FRD = np.diag([1, -1, -1, 1])


@dataclass(frozen=True)
class Mounting:
    """What the user says of the camera. Lengths are in metres and angles in degrees."""

    tilt: float | None = None  # below the vehicle's forward direction
    range_offset: float = 0.0  # above the altimeter
    forward: float = 0.0  # ahead of the point that odometry follows
    altitude: float | None = None  # in place of an altimeter
    field_of_view: float | None = None  # in place of a calibration
    max_distance: float = options.SURVEY_DISTANCE  # along the seabed, to the farthest animals
    target_frame: str | None = None


class Seabed:
    """The camera's pose is from /tf, or from the vehicle's and a tilt, or from the pictures."""

    def __init__(self, navigation: Navigation, mounting: Mounting, camera_frame: str = "") -> None:
        self.navigation, self._mounting, poses = navigation, mounting, navigation.poses
        self._camera, frames = (camera_frame or navigation.lens_frame).lstrip("/"), poses.frames()
        bodies = [it for it in (ODOMETER, *frames) if it in frames and _is_body(it)]
        self._body = next(iter(bodies), "")
        self._by_tf = self._camera in frames and (mounting.tilt is None or not self._body)
        lineage = poses.lineage(self._camera if self._by_tf else self._body)
        self._target = _fixed_frame(lineage, mounting.target_frame)
        if self._body == ODOMETER and not (self._by_tf or mounting.target_frame):
            self._target = lineage[1]
        self.is_navigated = len(lineage) > 1 and not _is_body(self._target)
        needs = {
            "a calibration (CameraInfo or --fov)": navigation.lens or mounting.field_of_view,
            "the altitude (a Range topic or --altitude)": navigation.ranges or mounting.altitude,
            "the camera's tilt (/tf or --tilt)": self._by_tf or mounting.tilt is not None,
        }
        self.lacking = [need for need, met in needs.items() if not met]
        up, self._optical_in_body = -downward(mounting.tilt or 0), np.eye(4)
        self._optical_in_body[:3, :3] = np.cross(up, (1, 0, 0)), (-1, 0, 0), up
        self._optical_in_body[0, 3] = mounting.forward
        self._lens: Lens | None = None
        self._border = np.zeros((0, 3))
        self._reckoned: tuple[complex, complex] = 0j, 1 + 0j  # position and heading
        self._last: Viewpoint | None = None
        self._motion: Array | None = np.eye(3)  # since `_last`; None if they share no ground
        self.footprint = shapely.Polygon()  # of the last frame that was placed
        self._footprints: list[shapely.Geometry] = []
        self._unions: list[shapely.Geometry] = []

    def add(self, frame: Frame, when: Instant, tracked: Tracked) -> Viewpoint | None:
        """Takes in a frame. Its viewpoint has z up. Raises where a sensor fails."""
        if tracked.overlap == 0:
            self._motion = None
        elif tracked.motion is not None and self._motion is not None:
            self._motion = tracked.motion @ self._motion
        is_lost = tracked.overlap is None and self._last and not self.is_navigated
        if self.lacking or is_lost:
            return None
        lens, echo = self._lens_for((frame.image.shape[1], frame.image.shape[0])), self._echo(when)
        if self._by_tf:
            given = self.navigation.poses, self._target
            view = camera_in(*given, self._camera, lens, when)
            view = with_altitude(view, *given, echo, when, self._offset())
            view = Viewpoint(lens, self._upright(view.pose), view.height)
        else:
            body = self._vehicle(when) if self.is_navigated else np.eye(4)
            lean = 1 if self._mounting.altitude else body[2, 2]  # the altimeter's
            view = Viewpoint(
                lens, body @ self._optical_in_body, (echo.metres + self._offset()) * lean
            )
        if not view.height > 0:
            raise UwDetectorError("the seabed is not below the camera")
        self._last = view = view if self.is_navigated else self._reckon(view)
        self._motion = np.eye(3)
        self._cover(view)
        return view

    def position(self, when: Instant) -> Array | None:
        """The vehicle's x and y, or else the camera's."""
        if self.is_navigated:
            with suppress(UwDetectorError):
                return self._vehicle(when)[:2, 3]
        return None

    def seen(self) -> shapely.Geometry:
        """Ground that was passed twice is in it once."""
        return shapely.union_all([*self._unions, *self._footprints])

    def _vehicle(self, when: Instant) -> Array:
        poses = self.navigation.poses
        pose = self._upright(poses.lookup(self._target, self._body or self._camera, when))
        is_frd = self._body == ODOMETER and is_ned(poses.lineage(ODOMETER)[1])
        return np.asarray(pose @ FLU_TO_FRD) if is_frd else pose

    def _upright(self, pose: Array) -> Array:
        return np.asarray(NED_TO_ENU @ pose) if is_ned(self._target) else pose

    def _offset(self) -> float:
        return 0 if self._mounting.altitude else self._mounting.range_offset

    def _echo(self, when: Instant) -> Echo:
        if self._mounting.altitude:
            return Echo(self._mounting.altitude)
        nearest = self.navigation.ranges.nearest(when, options.RANGE_TIMEOUT)
        if nearest is None or math.isnan(nearest[1].metres):
            raise UwDetectorError("the altimeter had no reading")
        return nearest[1]

    def _lens_for(self, size: tuple[int, int]) -> Lens:
        if self._lens is None or self._lens.size != size:
            degrees, lens = self._mounting.field_of_view, self.navigation.lens
            known = lens and not degrees and lens.resized(size)
            self._lens = known or Lens.from_field_of_view(degrees or 0, size)
            outline = shapely.segmentize(shapely.box(0, 0, *size), max(size) / 16)
            rays = self._lens.rays(shapely.get_coordinates(outline))
            self._border = rays[np.isfinite(rays).all(axis=1)]
        return self._lens

    def _reckon(self, level: Viewpoint) -> Viewpoint:
        """Places `level`, which is at the origin, so that it sees what the last frame saw."""
        if self._motion is None:
            self._reckoned = self._reckoned[0] + APART, 1
        elif last := self._last:
            pixels = (0.5 + 0.4 * GRID) * last.lens.size
            before = last.ground(pixels) @ (1, 1j, 0)
            after = level.ground(moved(pixels, self._motion)) @ (1, 1j, 0)
            both = np.isfinite(before + after)
            if both.sum() > 2:
                before, after = before[both], after[both]
                turn = cmath.rect(
                    1, np.angle(np.vdot(after - after.mean(), before - before.mean()))
                )
                self._reckoned = before.mean() - turn * after.mean(), turn
        at, turn = self._reckoned
        shift = np.eye(4)
        shift[:2] = (turn.real, -turn.imag, 0, at.real), (turn.imag, turn.real, 0, at.imag)
        return level._replace(pose=shift @ level.pose)

    def _cover(self, view: Viewpoint) -> None:
        descents, self.footprint = self._border @ view.down, shapely.Polygon()
        if len(descents) < 3 or np.max(descents) < HORIZON:
            return
        points = view.to_world(self._border * view.height / np.maximum(descents, HORIZON)[:, None])
        reach = min(self._mounting.max_distance, view.height / math.tan(math.asin(MIN_GRAZING)))
        outline = shapely.Polygon(points[:, :2]).buffer(0)  # which mends one that crosses itself
        self.footprint = outline & shapely.Point(view.position[:2]).buffer(reach)
        self._footprints.append(self.footprint)
        if len(self._footprints) == FOOTPRINTS_PER_UNION:
            self._unions.append(shapely.union_all(self._footprints).simplify(OUTLINE_TOLERANCE))
            self._footprints.clear()


def _is_body(frame: str) -> bool:
    return frame == ODOMETER or frame.endswith("base_link")


def _fixed_frame(lineage: list[str], named: str | None) -> str:
    """By REP 105, `earth` is above `map`, and its z is not up."""
    if named and len(lineage) < 2:
        raise UwDetectorError(f"the recording has no transforms from {named} to the camera")
    maps = [it for it in lineage if it.rpartition("/")[2] == "map"]
    return named or next(iter(maps), None) or [it for it in lineage if it != "earth"][-1]
