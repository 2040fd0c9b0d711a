"""From pixels to rays, by a camera's calibration."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from uw_detector.errors import UwDetectorError
from uw_detector.messages import TRANSPORTS
from uw_detector.support.arrays import Array

FISHEYE = ("equidistant", "fisheye")
PINHOLE = ("plumb_bob", "rational_polynomial", "radtan", "")
CONVERGED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-6)
MAX_RESIDUAL = 0.5  # pixels
ASPECT_TOLERANCE = 0.01
# OpenCV 4 takes the criteria in a function of another name.
_undistort: Any = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)


@dataclass(frozen=True, eq=False)
class Lens:
    """Pixels are measured as boxes are: the image spans (0, 0) to `size`."""

    size: tuple[int, int]
    matrix: Array
    distortion: Array
    fisheye: bool = False
    rectification: Array = field(default_factory=lambda: np.eye(3))
    baseline: Array = field(default_factory=lambda: np.zeros(3))  # from a stereo pair's first

    @classmethod
    def from_field_of_view(cls, degrees: float, size: tuple[int, int]) -> Lens:
        focal = size[0] / 2 / math.tan(math.radians(degrees) / 2)
        matrix = np.array([[focal, 0, size[0] / 2], [0, focal, size[1] / 2], [0, 0, 1]])
        return cls(size, matrix, np.zeros(5))

    @classmethod
    def from_camera_info(cls, info: Any, image_topic: str = "") -> Lens:
        """By ROS's convention, an image whose topic has `rect` in its name is rectified."""
        rectified = "rect" in image_topic.replace("/", "_").split("_")
        matrix = np.reshape(info.p, (3, 4))[:, :3] if rectified else np.reshape(info.k, (3, 3))
        matrix, distortion = np.array(matrix, float), np.array([] if rectified else info.d, float)
        finite = np.isfinite([*matrix.ravel(), *distortion]).all()
        if not (finite and min(matrix[0, 0], matrix[1, 1], info.width, info.height) > 0):
            raise UwDetectorError("the CameraInfo holds no calibration")
        model = info.distortion_model.strip().lower()
        fisheye = model in FISHEYE and not rectified
        terms = 4 if fisheye else 14
        if distortion[terms:].any() or (distortion.any() and model not in FISHEYE + PINHOLE):
            raise UwDetectorError(
                f"the distortion model {model[:40]!r} with {len(distortion)} terms is not "
                "supported: use plumb_bob, rational_polynomial or equidistant"
            )
        # A calibration puts the first pixel's centre at zero, and a box its corner.
        matrix[:2, 2] += 0.5 - info.roi.x_offset, 0.5 - info.roi.y_offset
        size = info.roi.width or info.width, info.roi.height or info.height
        lens = cls(size, matrix, np.append(distortion, np.zeros(terms))[:terms], fisheye)
        turn, p = np.array(info.r, float).reshape(3, 3), np.array(info.p, float).reshape(3, 4)
        if not rectified and np.allclose(turn @ turn.T, np.eye(3), atol=1e-3):
            lens = replace(lens, rectification=turn)
        if np.isfinite(p).all() and min(p[0, 0], p[1, 1]) > 0:
            lens = replace(lens, baseline=np.array([-p[0, 3] / p[0, 0], -p[1, 3] / p[1, 1], 0]))
        binned = size[0] // max(info.binning_x, 1), size[1] // max(info.binning_y, 1)
        return lens._stretched((max(binned[0], 1), max(binned[1], 1)))

    def resized(self, size: tuple[int, int]) -> Lens:
        """For the same view at another resolution."""
        if not same_aspect(size, self.size):
            raise UwDetectorError(
                "the image is {}x{}, but the calibration is for {}x{}".format(*size, *self.size)
            )
        return self._stretched(size)

    def mount(self, frame: str) -> Array:
        """The camera's pose in its image's frame, which a stereo pair shares unless it says not."""
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = (
            self.rectification,
            self.baseline * ("right" not in frame.lower()),
        )
        return pose

    @cached_property
    def reach(self) -> tuple[Array, Array]:
        """The lowest and the highest x and y of the rays through the middles of the sides."""
        rays = self.rays(np.array([(0, 0.5), (0.5, 0), (1, 0.5), (0.5, 1)]) * self.size)
        sides = np.where(np.isfinite(rays[:, :2]), rays[:, :2], [[-10], [-10], [10], [10]])
        return sides[:2].diagonal(), sides[2:].diagonal()

    def rays(self, pixels: Array) -> Array:
        """Directions (... x 3, with z = 1) of pixels (... x 2). NaN where the model fails."""
        points = np.array(pixels, float).reshape(-1, 1, 2)
        rays = np.ones((len(points), 1, 3))
        if len(points):
            model, rest = (self.matrix, self.distortion), np.zeros(3)
            if self.fisheye:
                rays[..., :2] = cv2.fisheye.undistortPoints(points, *model)
                back = cv2.fisheye.projectPoints(rays, rest, rest, *model)[0]
            else:
                rays[..., :2] = _undistort(points, *model, R=None, P=None, criteria=CONVERGED)
                back = cv2.projectPoints(rays, rest, rest, *model)[0]
            residuals = np.abs(back.reshape(points.shape) - points).max(axis=2)
            rays[~(residuals < MAX_RESIDUAL)] = np.nan
        return rays.reshape(*pixels.shape[:-1], 3)

    def _stretched(self, size: tuple[int, int]) -> Lens:
        scale = np.diag([size[0] / self.size[0], size[1] / self.size[1], 1])
        return replace(self, size=size, matrix=scale @ self.matrix)


def same_aspect(a: tuple[int, int], b: tuple[int, int]) -> bool:
    return math.isclose(a[0] * b[1], a[1] * b[0], rel_tol=ASPECT_TOLERANCE)


def camera_info_topics(image_topic: str) -> list[str]:
    """Below the image, as some simulators have it, or beside it, where image_transport puts it."""
    for suffix in TRANSPORTS:
        image_topic = image_topic.removesuffix(suffix)
    return [f"{folder}/camera_info" for folder in (image_topic, image_topic.rpartition("/")[0])]
