"""How the seabed moved in the picture from one frame to the next."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from uw_detector.support.arrays import Array, Image

# Lengths are in pixels of the thumbnail, on which all the work is done.
THUMBNAIL = 160
CORNERS, CORNER_SPACING = 48, 9
PATCH = (9, 9)
TOLERANCE = 0.8
MIN_SIMILARITY = 0.6  # between a patch and the place that it is said to have moved to
MIN_CORNERS, SURE_CORNERS, CORNERS_FOR_PERSPECTIVE = 3, 6, 14
MIN_COMMON = 0.2  # of two frames
MIN_SHARE = 0.3  # of the corners that stayed in view
MAX_ZOOM = 1.5
LATTICE = (np.mgrid[:20, :20].reshape(2, -1).T + 0.5) / 20  # shares of a frame
SETTLED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)


class View(NamedTuple):
    """What is kept of a frame: its texture, without the lighting, which moves with the camera."""

    texture: Array
    spectrum: Array | None  # left out of a view that is stored
    corners: Array  # N x 2
    from_frame: Array  # 3 x 3
    size: tuple[int, int]  # of the frame
    contrast: float


def view_of(image: Image, size: tuple[int, int]) -> View:
    """`size` is the width and height that motion is measured in. `image` may be smaller."""
    width, height = (cv2.getOptimalDFTSize(max(16, THUMBNAIL * it // max(size))) for it in size)
    # Averaging every pixel of a large frame would take longer than all the rest.
    sampled = cv2.resize(image, (2 * width, 2 * height), interpolation=cv2.INTER_LINEAR)
    grey = cv2.pyrDown(cv2.cvtColor(sampled, cv2.COLOR_BGR2GRAY).astype(np.float32))
    light = cv2.blur(grey, (11, 11))
    detail = (grey - light) / (light + 16)
    # Saturating keeps a burnt-in caption or a lit speck from outweighing the seabed.
    contrast = float(np.abs(detail).mean())
    detail /= np.abs(detail) + 2 * contrast + 1e-3
    texture = cv2.convertScaleAbs(detail, alpha=127, beta=128)
    corners = cv2.goodFeaturesToTrack(texture, CORNERS, 0.02, CORNER_SPACING)
    x, y = width / size[0], height / size[1]
    return View(
        texture,
        _spectrum(texture),
        np.zeros((0, 2), np.float32) if corners is None else corners.reshape(-1, 2),
        np.array([[x, 0, -0.25], [0, y, -0.25], [0, 0, 1]]),
        size,
        contrast,
    )


def motion_between(before: View, after: View, guess: Array | None = None) -> Array | None:
    """The homography from one frame's pixels to the other's. None if they share no seabed.

    Without a `guess` of it, the camera must not have turned by more than a few degrees.
    """
    if guess is not None:
        before = _warped(before, after.from_frame @ guess, after.texture.shape)
    if min(len(before.corners), len(after.corners)) < MIN_CORNERS:
        return None
    if before.texture.shape != after.texture.shape:
        return None
    for number, shift in enumerate(_likely_shifts(before, after)):
        # The less likely a shift, the more corners it takes to rule out chance.
        motion = _fit(before, after, shift, MIN_CORNERS if number < 2 else SURE_CORNERS)
        if motion is not None:
            return np.asarray(np.linalg.inv(after.from_frame) @ motion @ before.from_frame)
    return None


def turned(before: View, after: View, degrees: float) -> Array:
    """A guess for `motion_between`: a turn about the middle."""
    middle = before.size[0] / 2, before.size[1] / 2
    turn = np.vstack([cv2.getRotationMatrix2D(middle, degrees, 1), (0, 0, 1)])
    return np.asarray(np.diag([*np.divide(after.size, before.size), 1]) @ turn)


def shared(before: tuple[int, int], motion: Array, after: tuple[int, int]) -> float:
    """The share of a frame of size `after` that shows what the earlier one did."""
    places = moved(LATTICE * after, np.linalg.inv(motion))
    return float(((places > 0) & (places < before)).all(axis=1).mean())


def moved(points: Array, motion: Array) -> Array:
    """Points (... x 2) after a homography. Those that pass behind the camera become NaN."""
    mapped = points @ motion[:, :2].T + motion[:, 2]
    return np.asarray(mapped[..., :2] / np.where(mapped[..., 2:] > 1e-6, mapped[..., 2:], np.nan))


def moved_boxes(boxes: Array, motion: Array) -> Array:
    """By the middles of their sides: a box around the corners would grow with every turn."""
    centres, halves = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]) / 2
    steps = np.array([(-1, 0), (0, -1), (1, 0), (0, 1)])
    middles = moved(centres[:, None] + steps * halves[:, None], motion)
    centres = middles.mean(axis=1)
    halves = np.linalg.norm(middles[:, 2:] - middles[:, :2], axis=2) / 2
    return np.hstack([centres - halves, centres + halves])


@lru_cache(8)
def _window(width: int, height: int) -> Array:
    return np.sqrt(np.outer(np.hanning(height), np.hanning(width))).astype(np.float32)


def _spectrum(texture: Array) -> Array:
    detail = (texture.astype(np.float32) - 128) * _window(*texture.shape[::-1])
    return cv2.dft(detail, flags=cv2.DFT_COMPLEX_OUTPUT)


def _warped(view: View, from_frame: Array, shape: tuple[int, ...]) -> View:
    warp = from_frame @ np.linalg.inv(view.from_frame)
    texture = cv2.warpPerspective(view.texture, warp, shape[::-1], borderValue=(128,))
    corners = moved(view.corners, warp).astype(np.float32)
    corners = corners[((corners >= 0) & (corners < shape[::-1])).all(axis=1)]
    return view._replace(texture=texture, spectrum=None, corners=corners, from_frame=from_frame)


def _likely_shifts(before: View, after: View) -> Iterator[Array]:
    """The best peaks of the correlation. A jerk is too far for optical flow to find alone."""
    spectra = [
        _spectrum(it.texture) if it.spectrum is None else it.spectrum for it in (after, before)
    ]
    product = cv2.mulSpectrums(spectra[0], spectra[1], 0, conjB=True)
    surface = np.fft.fftshift(cv2.idft(product, flags=cv2.DFT_REAL_OUTPUT))
    yield from _peaks(surface, 2)
    # That correlation wraps around and fades at the edges, so it misses frames that share little.
    height, width = shape = after.texture.shape
    padded = [np.fft.rfft2(it.texture - 128.0, (2 * height, 2 * width)) for it in (after, before)]
    surface = np.fft.fftshift(np.fft.irfft2(padded[0] * padded[1].conj()))
    common = np.outer(*(1 - np.abs(np.arange(-side, side)) / side for side in shape))
    yield from _peaks((surface * (common > MIN_COMMON) / np.sqrt(common + 1e-9)).copy(), 2)


def _peaks(surface: Array, count: int) -> Iterator[Array]:
    middle = np.array(surface.shape[::-1]) // 2
    for _ in range(count):
        peak = cv2.minMaxLoc(surface)[3]
        yield (peak - middle).astype(np.float32)
        cv2.circle(surface, peak, 5, (0,), cv2.FILLED)


def _fit(before: View, after: View, shift: Array, fewest: int) -> Array | None:
    limits = np.array(after.texture.shape[::-1]) - 1
    expected = before.corners + shift
    starts = before.corners[((expected >= 0) & (expected <= limits)).all(axis=1)]
    if len(starts) < fewest:
        return None
    ends, followed, _ = cv2.calcOpticalFlowPyrLK(
        before.texture,
        after.texture,
        starts,
        starts + shift,
        winSize=PATCH,
        maxLevel=1,
        criteria=SETTLED,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    alike = _similarity(_patches(before, starts), _patches(after, ends)) > MIN_SIMILARITY
    needed = max(fewest, MIN_SHARE * len(starts))
    good = followed.ravel().astype(bool) & alike
    starts, ends = starts[good], ends[good]
    if len(starts) < needed:
        return None
    if len(starts) >= CORNERS_FOR_PERSPECTIVE:
        motion, agreeing = cv2.findHomography(starts, ends, cv2.RANSAC, TOLERANCE, maxIters=40)
    else:
        motion, agreeing = cv2.estimateAffinePartial2D(
            starts, ends, ransacReprojThreshold=TOLERANCE, maxIters=40
        )
    if motion is None or agreeing.sum() < needed:
        return None
    motion = np.vstack([motion, (0, 0, 1)])[:3]
    return motion if MAX_ZOOM**-2 < np.linalg.det(motion) < MAX_ZOOM**2 else None


_OFFSETS = np.mgrid[-4:5, -4:5].reshape(2, -1).T.astype(np.float32)


def _patches(view: View, points: Array) -> Array:
    places = points[:, None] + _OFFSETS
    rows = cv2.remap(
        view.texture,
        places[..., 0],
        places[..., 1],
        cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REPLICATE,
    ).astype(np.float32)
    return np.asarray(rows - rows.mean(axis=1, keepdims=True))


def _similarity(a: Array, b: Array) -> Array:
    return np.asarray((a * b).sum(1) / np.sqrt((a * a).sum(1) * (b * b).sum(1) + 1e-6))
