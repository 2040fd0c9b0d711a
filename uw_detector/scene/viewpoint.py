"""Where a camera is in a fixed frame, and how high above the seabed, by REP 103 and 105."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from uw_detector.errors import UwDetectorError
from uw_detector.scene.lens import Lens
from uw_detector.scene.motion import LATTICE
from uw_detector.scene.position import on_seabed
from uw_detector.scene.readings import Instant
from uw_detector.support.arrays import Array

if TYPE_CHECKING:
    from uw_detector.scene.poses import PoseBuffer

# The optical axes (right, down, ahead) in a body's (forward, left, up).
OPTICAL_IN_BODY = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]], float)
MIN_BEAM_DESCENT = 0.25  # an altimeter nearer the level than this measures no altitude


class Echo(NamedTuple):
    """An altimeter's reading."""

    metres: float
    frame: str = ""
    stamp: int = 0


class Viewpoint(NamedTuple):
    lens: Lens
    pose: Array  # 4 x 4, from the camera's optical axes to the fixed frame
    height: float = math.nan  # above the seabed
    z_down: bool = False

    @property
    def position(self) -> Array:
        return self.pose[:3, 3]

    @property
    def down(self) -> Array:
        """As the camera sees it."""
        return np.asarray(self.pose[2, :3] * (1 if self.z_down else -1))

    def to_world(self, points: Array) -> Array:
        return np.asarray(points @ self.pose[:3, :3].T + self.position)

    def ground(self, pixels: Array) -> Array:
        """The seabed at these pixels, in the fixed frame."""
        return self.to_world(on_seabed(self.lens.rays(pixels), self.down, self.height))

    def sees(self, points: Array) -> Array:
        local = (points - self.position) @ self.pose[:3, :3]
        low, high = self.lens.reach
        depth = local[:, 2:]
        return np.asarray(
            ((local[:, :2] > low * depth) & (local[:, :2] < high * depth)).all(axis=1)
        )

    def overlap(self, other: Viewpoint) -> float | None:
        """The share of the seabed in this view that the other shows too."""
        points = self.ground(LATTICE * self.lens.size)
        points = points[np.isfinite(points[:, 0])]
        return float(other.sees(points).mean()) if len(points) else None


def is_ned(frame: str) -> bool:
    return frame.lower().endswith("_ned")


def camera_in(poses: PoseBuffer, target: str, frame: str, lens: Lens, when: Instant) -> Viewpoint:
    """An image's frame is optical, unless it is named as a link of the vehicle's body."""
    if not frame:
        raise UwDetectorError("neither the image nor its CameraInfo has a frame_id")
    pose = poses.lookup(target, frame, when)
    if frame.endswith("_link") and "optical" not in frame:
        pose = pose @ OPTICAL_IN_BODY
    return Viewpoint(lens, pose @ lens.mount(frame), z_down=is_ned(target))


def with_altitude(
    view: Viewpoint, poses: PoseBuffer, target: str, echo: Echo, when: Instant, offset: float
) -> Viewpoint:
    """A Range measures along its frame's x. With no frame, it is `offset` below the camera."""
    if not echo.frame:
        return view._replace(height=echo.metres + offset)
    try:
        pose = poses.lookup(target, echo.frame, when._replace(stamp=echo.stamp or when.stamp))
    except UwDetectorError:  # the echo may be newer than any transform
        pose = poses.lookup(target, echo.frame, when)
    sign = 1 if view.z_down else -1
    if (descent := sign * pose[2, 0]) < MIN_BEAM_DESCENT:
        raise UwDetectorError(f"a Range measures along x, which in {echo.frame} is not downward")
    return view._replace(height=echo.metres * descent + sign * (pose[2, 3] - view.position[2]))
