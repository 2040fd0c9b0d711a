"""Cuts objects out of their frames, to be shown in other waters, and makes decoys for them.

The decoys are coloured and pasted as the objects are, so only its shape tells an animal.
"""

from __future__ import annotations

from functools import lru_cache

import cv2
import numpy as np

from uw_detector.support.arrays import Array, Image
from uw_detector.training.frame_bank import FrameBank
from uw_detector.training.patches import log_uniform, painted

MIN_SIDE = 22  # pixels: a smaller object has no outline to speak of
MATTE_SIDE = 96
MARGIN = 0.2  # of the box, on each side: the ground that the object is told from
MIN_SEPARATION = 4.0  # of its colours from the ground's: a fainter outline comes out ragged
CUTOUTS_KEPT = 4096


class Cutouts:
    """Each is RGBA, with its colours divided by those of the ground that it lay on."""

    def __init__(self, bank: FrameBank) -> None:
        self._bank = bank
        self.of = lru_cache(CUTOUTS_KEPT)(self._cut)

    def _cut(self, label: int) -> Array | None:
        """None unless the object is whole, and stands out from the ground well enough."""
        bank = self._bank
        box, frame = bank.boxes[label].reshape(2, 2), bank.label_frames[label]
        sides = box[1] - box[0]
        low, high = (box + MARGIN * np.array([-sides, sides])).astype(int)
        if sides.min() < MIN_SIDE or low.min() < 0 or (high > bank.sizes[frame]).any():
            return None
        bgr = bank.frame(frame)[low[1] : high[1], low[0] : high[0]]
        shape = (np.array(bgr.shape[1::-1]) * MATTE_SIDE // max(bgr.shape)).clip(min=16)
        return _matte(np.asarray(cv2.resize(bgr, shape, interpolation=cv2.INTER_CUBIC), np.uint8))


def _matte(bgr: Image) -> Array | None:
    rows, columns = (round(side * MARGIN / (1 + 2 * MARGIN)) for side in bgr.shape[:2])
    boxed = np.zeros(bgr.shape[:2], bool)
    boxed[rows:-rows, columns:-columns] = True
    smooth = cv2.GaussianBlur(bgr.astype(np.float32), (0, 0), 1.5)
    # Fisher's discriminant between the middle of the box and the ground around it.
    ground, middle = smooth[~boxed], smooth[2 * rows : -2 * rows, 2 * columns : -2 * columns]
    base, middle = ground.mean(0), middle.reshape(-1, 3)
    apart = middle.mean(0) - base
    axis = np.linalg.solve(np.cov(ground.T) + np.cov(middle.T) + np.eye(3), apart)
    if apart @ axis < MIN_SEPARATION:
        return None
    mask = ((smooth - base) @ axis > 0.45 * (apart @ axis)).astype(np.uint8)
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        return None
    outline = max(outlines, key=cv2.contourArea)
    whole = cv2.drawContours(np.zeros_like(mask), [outline], 0, 1, cv2.FILLED)
    left, top, width, height = cv2.boundingRect(outline)
    shared = boxed[top : top + height, left : left + width].sum()
    fits = shared / (boxed.sum() + width * height - shared) > 0.7
    clean = whole.sum() > 0.85 * mask.sum() and whole.sum() > 0.25 * boxed.sum()
    if not (fits and clean):
        return None
    alpha = _softened(255 * whole)
    return np.dstack([(bgr / (base + 8))[..., ::-1], alpha]).astype(np.float32)


def _softened(mask: Array) -> Array:
    return np.asarray(cv2.GaussianBlur(mask / np.float32(255), (0, 0), 1))


def decoy(random: np.random.Generator) -> Array:
    """The outline of a rag, a board, a can or a coil of rope, as a cut-out's alpha."""
    mask, kind = np.zeros((MATTE_SIDE,) * 2, np.uint8), random.integers(4)
    narrowing = [1, log_uniform(0.2, 1, random)]

    def placed(points: Array) -> Array:
        return np.asarray((1 + 0.9 * points * narrowing) * MATTE_SIDE / 2, np.int32)

    if kind == 0:
        turns = np.linspace(0, 2 * np.pi, 40, endpoint=False)
        reach = cv2.blur(random.random(40), (1, int(random.integers(2, 9)))).reshape(-1, 1)
        rim = np.column_stack([np.cos(turns), np.sin(turns)]) * (1 - 0.8 * (np.max(reach) - reach))
        cv2.fillPoly(mask, [placed(rim)], 255)
    elif kind == 1:
        corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * random.uniform(0.7, 1, (4, 2))
        cv2.fillPoly(mask, [placed(corners)], 255)
    elif kind == 2:
        for _ in range(random.integers(1, 4)):
            cv2.fillPoly(mask, [placed(random.uniform(-1, 1, (random.integers(3, 8), 2)))], 255)
    else:
        path = cv2.resize(random.uniform(-1, 1, (5, 1, 2)), (1, 40), interpolation=cv2.INTER_CUBIC)
        cv2.polylines(mask, [placed(path.clip(-1, 1))], False, 255, int(random.integers(1, 5)))
    return _softened(mask)


def star(random: np.random.Generator) -> Array:
    """The outline of a starfish, from a cushion to one with long, curled arms."""
    mask = np.zeros((MATTE_SIDE,) * 2, np.uint8)
    arms, along = random.choice([5, 6, 7], p=[0.88, 0.08, 0.04]), np.linspace(0, 1, 16)
    base, tip, taper = random.uniform([0.15, 0.03, 0.6], [0.45, 0.1, 1.6])
    radii = (tip + (base - tip) * (1 - along**taper)) * MATTE_SIDE / 2
    unrest = random.uniform(0.2, 1) * (0.55 - base)
    for arm in range(arms):
        heading, curl, hook, shortening = random.normal(0, unrest * np.array([0.6, 1.8, 1.8, 0.5]))
        turns = 2 * np.pi * arm / arms + heading + curl * along + hook * along**3
        spine = np.cumsum(np.column_stack([np.cos(turns), np.sin(turns)]), axis=0) / len(along)
        spine = (1 + 0.85 * (1 - abs(shortening)) * spine) * MATTE_SIDE / 2
        for x, y, radius in (np.column_stack([spine, radii]) * 16).astype(int).tolist():
            cv2.circle(mask, (x, y), radius, 255, cv2.FILLED, cv2.LINE_AA, shift=4)
    return _softened(mask)


def recoloured(cutout: Array, random: np.random.Generator) -> Array:
    """In any colour, with its own shading and a pattern of spots or blotches."""
    grey, alpha = cutout[..., :3].mean(2), cutout[..., 3]
    shading = (grey * alpha.sum() / (grey * alpha).sum().clip(min=1e-6)) ** random.uniform(0.3, 1.3)
    # Red to yellow is the commonest under a lamp.
    hue = random.uniform(-40, 60) if random.random() < 0.55 else random.uniform(0, 360)
    hsv = np.array([[[hue % 360, random.uniform(0, 0.9), random.uniform(0.35, 1)]]], np.float32)
    colour = cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB) * shading[..., None]
    for cells in (random.integers(2, 8), random.integers(12, MATTE_SIDE)):
        noise = random.normal(0, random.uniform(0, 0.22), (cells, cells)).astype(np.float32)
        colour *= np.exp(cv2.resize(noise, alpha.shape[::-1]))[..., None]
    # Rounded, and lit from one side.
    height = cv2.GaussianBlur(alpha, (0, 0), 3)
    relief = height - np.roll(height, random.integers(-3, 4, 2), (0, 1))
    return painted(colour * (1 + random.uniform(0, 1.2) * relief)[..., None], alpha)


def posed(rgba: Array, side: float, random: np.random.Generator) -> Array:
    """Turned, seen at a slant, scaled so that its source spans `side`, and trimmed."""
    turn = cv2.getRotationMatrix2D((0, 0), random.uniform(0, 360), side / max(rgba.shape[:2]))
    linear = np.diag([random.choice([-1, 1]), random.uniform(0.6, 1)]) @ turn[:, :2]
    if (shrinking := max(rgba.shape[:2]) / side) > 1.5:
        rgba = cv2.GaussianBlur(rgba, (0, 0), shrinking / 3)
    outline = np.argwhere(rgba[::2, ::2, 3] > 0.05)[:, ::-1] * 2 @ linear.T
    low, high = outline.min(0, initial=np.inf) - 2, outline.max(0, initial=-np.inf) + 2
    if not len(outline):
        return rgba[:0, :0]
    rgba = cv2.warpAffine(rgba, np.column_stack([linear, -low]), np.ceil(high - low).astype(int))
    # An outline stays as sharp as a lens leaves it, however much it is enlarged.
    rgba[..., 3] = ((rgba[..., 3] - 0.5) * max(1 / shrinking, 1) + 0.5).clip(0, 1)
    return rgba
