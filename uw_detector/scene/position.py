"""Position and size in metres, in the camera's optical frame: x right, y down, z ahead.

An animal is taken as an oval patch on the seabed, touching the four sides of its box. An urchin
is known to be round from above, so a box that is too long for that tells how tall it stands.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from uw_detector.class_names import class_key
from uw_detector.detections import Detections
from uw_detector.errors import UwDetectorError
from uw_detector.imaging.encodings import check_size, padded_rows
from uw_detector.options import RANGE_ERROR, TILT_ERROR
from uw_detector.scene.lens import Lens, same_aspect
from uw_detector.support.arrays import Array

MIN_GRAZING = math.sin(math.radians(10))  # nearer the horizon, a degree is a tenth of the distance
BOX_ERROR = 0.1  # of a box's side: the standard deviation of its centre
DEPTH_ENCODINGS = {"16uc1": ("u2", 0.001), "mono16": ("u2", 0.001), "32fc1": ("f4", 1.0)}
MIN_DEPTH_SAMPLES = 5
# Two points on each of a box's left, top, right and bottom, in half sides from its centre.
SIDES = (
    np.array([[(-2, -1), (-2, 1)], [(-1, -2), (1, -2)], [(2, -1), (2, 1)], [(-1, 2), (1, 2)]]) / 2
)
ROUND_CLASSES = ("echinus",)
PLUMPNESS = np.linspace(0, 1, 21)  # height over width, from a disc to a ball
FLAT_BIAS = 0.005  # settles it from straight above, where every plumpness looks the same
RELIEF_WEIGHT = 0.05  # a radius of height counts as this many radii of a box's side
BULGE = 0.9  # of its radius: how far the middle of a ball's face is in front of its centre
GRID = np.mgrid[-1:1:7j, -1:1:7j].reshape(2, -1).T


class Placements(NamedTuple):
    """A row for each box. `known` is false where it could not be placed."""

    centres: Array  # N x 3
    sizes: Array  # N x 2: width across the picture, and length along the seabed
    axes: Array  # N x 3 x 3, in columns: across, along, and up from the seabed
    covariances: Array  # N x 3 x 3, of the centres

    @property
    def known(self) -> Array:
        columns = [self.centres, self.sizes, self.covariances.reshape(-1, 9)]
        return np.asarray(np.isfinite(np.hstack(columns)).all(axis=1))

    def moved(self, pose: Array) -> Placements:
        """The same in another frame, in which this one has that 4 x 4 pose."""
        turn = pose[:3, :3]
        centres, covariances = self.centres @ turn.T + pose[:3, 3], turn @ self.covariances @ turn.T
        return Placements(centres, self.sizes, turn @ self.axes, covariances)


class DepthImage(NamedTuple):
    """Distance along the optical axis, aligned with the colour image at any resolution."""

    values: Array
    unit: float  # metres

    @classmethod
    def from_message(cls, message: Any) -> DepthImage:
        if message.encoding.lower() not in DEPTH_ENCODINGS:
            raise UwDetectorError(f"depth must be 16UC1 or 32FC1, not {message.encoding[:40]!r}")
        code, unit = DEPTH_ENCODINGS[message.encoding.lower()]
        kind = np.dtype((">" if message.is_bigendian else "<") + code)
        check_size(message.width, message.height)
        buffer = np.frombuffer(message.data, np.uint8)
        rows = padded_rows(buffer, message.height, message.width * kind.itemsize, message.step)
        return cls(np.ascontiguousarray(rows).view(kind), unit)

    def at(self, pixels: Array, size: tuple[int, int]) -> Array:
        """Metres at pixels (... x 2) of an image of that size. NaN in a hole or outside."""
        height, width = self.values.shape
        if not same_aspect((width, height), size):
            raise UwDetectorError(
                f"the depth image is {width}x{height}, so it is not aligned with the "
                f"{size[0]}x{size[1]} frame"
            )
        cells = np.floor(pixels * (width, height) / size).astype(int)
        inside = np.clip(cells, 0, (width - 1, height - 1))
        values = self.values[inside[..., 1], inside[..., 0]]
        # A 16-bit sensor marks what is too far with its largest value.
        limit = np.inf if values.dtype.kind == "f" else np.iinfo(values.dtype).max
        valid = (values > 0) & (values < limit) & (cells == inside).all(axis=-1)
        return np.where(valid, values.astype(float) * self.unit, np.nan)


def read_range(message: Any) -> float:
    """A sensor_msgs/Range's metres. NaN when the altimeter has lost the bottom."""
    metres, limit = float(message.range), message.max_range or math.inf
    return metres if metres > 0 and message.min_range <= metres < limit else math.nan


def are_round(found: Detections, class_names: Sequence[str]) -> Array:
    return np.array([class_key(name) in ROUND_CLASSES for name in class_names])[found.class_ids]


def downward(tilt: float) -> Array:
    """Straight down, as a camera sees it that is tilted this many degrees below the horizon."""
    return np.array([0, math.cos(math.radians(tilt)), math.sin(math.radians(tilt))])


def on_seabed(rays: Array, down: Array, height: Array | float) -> Array:
    """Where rays (... x 3) meet a plane. NaN for those that only graze it."""
    descent = (rays * down).sum(axis=-1)
    steep = descent > MIN_GRAZING * np.linalg.norm(rays, axis=-1)
    return np.asarray(rays * (height / np.where(steep, descent, np.nan))[..., None])


def place_by_range(
    boxes: Array,
    lens: Lens,
    height: float,
    down: Array,
    range_error: float = RANGE_ERROR,
    tilt_error: float = TILT_ERROR,
    rounded: Array | bool = False,
) -> Placements:
    """For a camera `height` metres above a flat seabed, which lies in the direction `down`."""
    heights = np.full(len(boxes), height if height > 0 else np.nan)
    sides, down = lens.rays(_in_boxes(boxes, SIDES)), np.tile(down, (len(boxes), 1))
    centres, sizes, axes = _patches(sides, down, heights)
    if np.any(rounded):
        reaches, misfits = _spheroids(sides, down)
        radii = heights[:, None] / (np.einsum("npk,nk->np", reaches, down) + PLUMPNESS)
        _round_off(centres, sizes, rounded, reaches, radii, misfits)
    # A wrong height or tilt slides an animal along its ray, as does its own unknown height.
    slopes_squared = (np.linalg.norm(centres, axis=1) / heights) ** 2 - 1
    own_height = sizes.min(axis=1) / 2 / heights
    share = range_error**2 + math.radians(tilt_error) ** 2 * slopes_squared + own_height**2
    return Placements(centres, sizes, axes, _covariances(centres, sizes, axes, share))


def place_by_depth(
    boxes: Array,
    lens: Lens,
    depth: DepthImage,
    range_error: float = RANGE_ERROR,
    rounded: Array | bool = False,
) -> Placements:
    """The distance comes from inside each box, and the seabed's slope from around it."""
    pixels = _in_boxes(boxes, np.stack([0.5 * GRID, 0.95 * GRID, 2 * GRID]))
    points = lens.rays(pixels) * depth.at(pixels, lens.size)[..., None]
    middle, whole, around = np.moveaxis(points, 1, 0)
    # Stereo often fails on a black urchin, which leaves the rim of its box.
    own = np.where(_enough(middle[..., 2])[:, None, None], middle, whole)
    down = _slopes(around, lens.rays(_in_boxes(boxes, np.zeros(2))))
    offsets = np.einsum("nsk,nk->ns", own, down)
    heights = np.where(_enough(offsets), _medians(offsets), np.nan)
    sides = lens.rays(_in_boxes(boxes, SIDES))
    centres, sizes, axes = _patches(sides, down, heights)
    if np.any(rounded):
        reaches, misfits = _spheroids(sides, down)
        faces = reaches - BULGE * PLUMPNESS[:, None] * _unit(reaches)
        radii = heights[:, None] / np.einsum("npk,nk->np", faces, down)
        # Where the box cannot tell a ball from a disc, its height above the seabed can.
        seabed = _medians(np.einsum("nsk,nk->ns", around, down))[:, None] / radii
        gaps = seabed - np.einsum("npk,nk->np", reaches, down) - PLUMPNESS
        misfits += (RELIEF_WEIGHT * np.nan_to_num(gaps).clip(-1, 1)) ** 2
        _round_off(centres, sizes, rounded, reaches, radii, misfits)
    roughness = 1.48 * _medians(np.abs(offsets - heights[:, None])) / heights
    share = range_error**2 + roughness**2
    return Placements(centres, sizes, axes, _covariances(centres, sizes, axes, share))


def _in_boxes(boxes: Array, steps: Array) -> Array:
    corners = np.array(boxes, float).reshape(len(boxes), *[1] * (steps.ndim - 1), 4)
    low, high = corners[..., :2], corners[..., 2:]
    return np.asarray((low + high + steps * (high - low)) / 2)


def _patches(sides: Array, down: Array, heights: Array) -> tuple[Array, Array, Array]:
    """Centres, sizes and axes. Each side of a box is a line on the seabed."""
    lines = on_seabed(sides, down[:, None, None], heights[:, None, None])
    normals = _unit(np.cross(lines[:, :, 1] - lines[:, :, 0], down[:, None]))
    offsets = (normals * lines[:, :, 0]).sum(axis=2)
    # The centre is as far from the left line as from the right, and likewise top and bottom.
    halfway, sums = normals[:, :2] + normals[:, 2:], offsets[:, :2] + offsets[:, 2:]
    equations = np.concatenate([halfway, down[:, None]], axis=1)
    centres = _solve(equations, np.column_stack([sums, heights]))
    sizes = 2 * np.abs((normals[:, :2] * centres[:, None]).sum(axis=2) - offsets[:, :2])
    across = _unit(halfway[:, 0])
    return centres, sizes, np.stack([across, np.cross(across, down), -down], axis=2)


def _spheroids(sides: Array, down: Array) -> tuple[Array, Array]:
    """For each box and PLUMPNESS, an upright spheroid's centre in radii, and how ill it fits."""
    normals = _unit(np.cross(sides[:, :, 0], sides[:, :, 1]))
    normals *= np.sign((normals * sides.mean(axis=(1, 2))[:, None]).sum(axis=2, keepdims=True))
    normals = np.nan_to_num(normals)
    upright = (normals * down[:, None]).sum(axis=2, keepdims=True) ** 2
    extents = np.sqrt(1 - upright * (1 - PLUMPNESS**2))  # toward each side, for each plumpness
    reaches = np.linalg.pinv(normals) @ extents
    misfits = ((normals @ reaches - extents) ** 2).sum(axis=1) / (extents**2).sum(axis=1)
    return reaches.swapaxes(1, 2), misfits + (FLAT_BIAS * PLUMPNESS) ** 2


def _round_off(
    centres: Array,
    sizes: Array,
    rounded: Array | bool,
    reaches: Array,
    radii: Array,
    misfits: Array,
) -> None:
    rows = np.flatnonzero(rounded & np.isfinite(centres[:, 0]))
    best = rows, misfits[rows].argmin(axis=1)
    centres[rows], sizes[rows] = reaches[best] * radii[best][:, None], 2 * radii[best][:, None]


def _slopes(points: Array, rays: Array) -> Array:
    """The direction into the surface through each row of points, or else along the ray."""
    used = np.isfinite(points[..., 2])
    # A plane n.p = 1 is linear in the ray and the inverse depth, where stereo's noise is even.
    directions, nearness = np.nan_to_num(points / points[..., 2:]), 1 / points[..., 2]
    for _ in range(2):  # the second time without the animal, and stray readings
        terms = directions * used[..., None]
        target = (terms * np.nan_to_num(nearness)[..., None]).sum(axis=1)
        normals = _solve(terms.transpose(0, 2, 1) @ terms, target)
        errors = np.abs((directions * normals[:, None]).sum(axis=2) - nearness)
        used = errors <= 2 * _medians(errors)[:, None] + 1e-9
    normals, rays = _unit(normals), _unit(rays)
    credible = (used.sum(axis=1) >= len(GRID) / 4) & (
        (normals * rays).sum(axis=1) > 2 * MIN_GRAZING
    )
    return np.where(credible[:, None], normals, rays)


def _covariances(centres: Array, sizes: Array, axes: Array, share: Array) -> Array:
    """`share` is the variance of the distance, over its square."""
    spread = axes[..., :2] * BOX_ERROR * sizes[:, None]
    along_ray = share[:, None, None] * centres[:, :, None] * centres[:, None]
    return np.asarray(along_ray + spread @ spread.transpose(0, 2, 1))


def _solve(matrices: Array, targets: Array) -> Array:
    """NaN for each system that has no solution."""
    sound = np.abs(np.linalg.det(np.nan_to_num(matrices))) > 1e-15
    solved = np.linalg.solve(
        np.where(sound[:, None, None], matrices, np.eye(3)), targets[..., None]
    )
    return np.where(sound[:, None], solved[..., 0], np.nan)


def _unit(vectors: Array) -> Array:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, np.nan))


def _enough(samples: Array) -> Array:
    return np.asarray(np.isfinite(samples).sum(axis=1) >= MIN_DEPTH_SAMPLES)


def _medians(rows: Array) -> Array:
    """Leaves out NaN, as np.nanmedian does, but quickly and with no warning for an empty row."""
    return np.asarray(np.sort(rows)[np.arange(len(rows)), np.isfinite(rows).sum(axis=1) // 2])
