"""The tree of frames that /tf and /tf_static describe, for the node and for bags alike.

It answers as tf2 does: positions are interpolated along a line and rotations along an arc, and
nothing is extrapolated. A pose is a 4 x 4 matrix.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from uw_detector.errors import NotYet, UwDetectorError
from uw_detector.messages import NANOSECONDS, read_stamp
from uw_detector.scene.readings import Instant, Readings
from uw_detector.support.arrays import Array

Sample = tuple[str, tuple[float, ...]]  # the parent; x, y, z and a quaternion
MAX_FRAMES = 10_000
UNIT_TOLERANCE = 0.01  # of a quaternion's squared length
LONG_GAP, LONG_WAY = 2.0, 0.5  # seconds and metres: across both, a path is not known


class PoseBuffer:
    """It keeps `kept` samples of each frame, and holds the last for `slack` seconds."""

    def __init__(self, kept: int | None = None, slack: float = 0.0) -> None:
        self._kept, self._slack = kept, slack
        self._static: dict[str, Sample] = {}
        self._moving: dict[str, Readings[Sample]] = {}

    def add_message(self, message: Any, static: bool) -> None:
        """A tf2_msgs/TFMessage. Its valid transforms count, even if it raises for another."""
        faults = []
        for it in message.transforms:
            stamp, pose = None if static else read_stamp(it.header), it.transform
            try:
                self.add(
                    it.header.frame_id, it.child_frame_id, stamp, pose.translation, pose.rotation
                )
            except UwDetectorError as error:
                faults.append(error)
        if faults:
            raise faults[0]

    def add(self, parent: str, child: str, stamp: int | None, at: Any, turn: Any) -> None:
        """With no stamp, it holds for all time."""
        parent, child = parent.lstrip("/"), child.lstrip("/")
        values = at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w
        is_unit = abs(math.hypot(*values[3:]) - 1) < UNIT_TOLERANCE
        if not (parent and child and parent != child and is_unit and math.isfinite(sum(values))):
            raise UwDetectorError(f"the transform from {parent!r} to {child!r} is not valid")
        if len(self._static) + len(self._moving) >= MAX_FRAMES and not self._parent(child):
            raise UwDetectorError(f"there are more than {MAX_FRAMES} frames")
        if stamp is None:
            self._static[child] = parent, values
            self._moving.pop(child, None)
        else:
            self._moving.setdefault(child, Readings(self._kept)).add(stamp, (parent, values))
            self._static.pop(child, None)

    def lineage(self, frame: str) -> list[str]:
        """The frame, its parent, and so on to the root."""
        frames = {frame.lstrip("/"): None}
        while parent := self._parent(next(reversed(frames))):
            if parent in frames:
                raise UwDetectorError(f"the transforms form a loop through {parent}")
            frames[parent] = None
        return list(frames)

    def frames(self) -> list[str]:
        """Those that have a parent."""
        return [*self._static, *self._moving]

    def lookup(self, target: str, source: str, when: Instant) -> Array:
        """The pose of `source` in `target`. A stamp of zero takes the latest of each transform."""
        up, down = self.lineage(source), self.lineage(target)
        if up[-1] != down[-1]:
            raise NotYet(f"no transform joins {source} and {target}")
        shared = len(set(up) & set(down))
        return np.asarray(
            np.linalg.inv(self._along(down[:-shared], when)) @ self._along(up[:-shared], when)
        )

    def _parent(self, frame: str) -> str:
        if frame in self._moving:
            return self._moving[frame].newest()[1][0]
        return self._static[frame][0] if frame in self._static else ""

    def _along(self, frames: list[str], when: Instant) -> Array:
        pose = np.eye(4)
        for frame in frames:
            static = self._static.get(frame)
            pose = (_between(static[1], static[1], 0) if static else self._at(frame, when)) @ pose
        return pose

    def _at(self, frame: str, when: Instant) -> Array:
        readings = self._moving[frame]
        rows = readings.around(when) if when.stamp else [readings.newest()]
        (start, (parent, first)), (end, (_, last)) = rows[0], rows[-1]
        name, off = f"the transform from {parent} to {frame}", (when.stamp - start) / NANOSECONDS
        if start == end or not off:
            if when.stamp and off > self._slack:
                raise NotYet(f"{name} is {off:.2f} s older than the frame")
            if when.stamp and -off > self._slack:
                raise UwDetectorError(f"{name} begins {-off:.2f} s after the frame")
            return _between(first, first, 0)
        gap = (end - start) / NANOSECONDS
        is_long = gap > LONG_GAP and math.dist(first[:3], last[:3]) > LONG_WAY
        if is_long and min(off, gap - off) > self._slack:
            raise UwDetectorError(f"{name} has a gap of {gap:.1f} s")
        return _between(first, last, off / gap)


def _between(first: tuple[float, ...], last: tuple[float, ...], share: float) -> Array:
    pose, turn = np.eye(4), Rotation.from_quat(first[3:])
    if share:
        turn *= Rotation.from_rotvec(
            share * (turn.inv() * Rotation.from_quat(last[3:])).as_rotvec()
        )
    pose[:3, :3] = turn.as_matrix()
    pose[:3, 3] = np.add(first[:3], share * np.subtract(last[:3], first[:3]))
    return pose
