"""Looks at a large still at several scales, in tiles, and gives each animal one box."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from uw_detector.detections import Detections, box_areas, overlaps
from uw_detector.imaging.letterbox import scaled_shape
from uw_detector.support.arrays import Array, Floats, Image

MAX_STEP = 4  # from one scale to the next
MIN_ZOOM = 1.25  # tiles that show an image less enlarged than this would add nothing
OVERLAP = 0.125  # of a tile's short side
EDGE = 3  # pixels: a box this near a seam may be cut off by it
SAME, INSIDE = 0.45, 0.6  # IoU; the share of a box that lies within another
SURE = 0.5  # a score
USUAL_CROWD, MIN_ODDS = 2.0, 0.35  # sure boxes in a tile; see `_discounted`
BLOCK = 256  # boxes that are compared with all others at once


class Looked(NamedTuple):
    found: Detections  # in the image's pixels
    cut: Array  # by a seam
    tile: Array  # its number, counted from 1 at each scale, or 0 for the whole image


def detect_in_tiles(
    image: Image, tile: tuple[int, int], detect: Callable[[Image], Detections], thresholds: Floats
) -> Detections:
    """`tile` is a height and a width. `detect` must report all that is SURE, for the discount."""
    whole = detect(image)
    looks = [Looked(whole, np.zeros(len(whole), bool), np.zeros(len(whole), int))]
    zoom = max(image.shape[0] / tile[0], image.shape[1] / tile[1])
    steps = math.ceil(math.log(zoom, MAX_STEP)) if zoom > MIN_ZOOM else 0
    for step in range(steps):
        looks.append(_at_scale(image, zoom ** (-step / steps), tile, detect))
    scales = np.concatenate([np.full(len(it.found), n) for n, it in enumerate(looks)])
    found = Detections.joined([it.found for it in looks])
    cut, tiles = np.hstack([it.cut for it in looks]), np.hstack([it.tile for it in looks])
    rows = np.flatnonzero(found.scores >= thresholds[found.class_ids])
    return _one_box_each(found[rows], cut[rows], tiles[rows], scales[rows])


def _at_scale(
    image: Image, scale: float, tile: tuple[int, int], detect: Callable[[Image], Detections]
) -> Looked:
    height, width = scaled_shape(image.shape[0], image.shape[1], scale)
    gain = np.tile((image.shape[1] / width, image.shape[0] / height), 2)
    if scale < 1:
        image = np.asarray(cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR_EXACT))
    parts, cuts, margin = [], [], round(OVERLAP * min(tile))
    for top, left in product(_starts(height, tile[0], margin), _starts(width, tile[1], margin)):
        piece = image[top : top + tile[0], left : left + tile[1]]
        window = np.array([left, top, left + piece.shape[1], top + piece.shape[0]])
        found = detect(piece)
        boxes = found.boxes + window[[0, 1, 0, 1]]
        seams = window != (0, 0, width, height)
        cut = (np.abs(boxes - window) < EDGE) & seams
        # The next tile shows all of a piece that is thinner than the overlap, and more.
        kept = ~(cut & (np.tile(boxes[:, 2:] - boxes[:, :2], 2) < margin - 2 * EDGE)).any(axis=1)
        cuts.append(cut[kept].any(axis=1))
        parts.append(found.with_boxes(boxes * gain)[kept])
    numbers = np.repeat(np.arange(1, len(parts) + 1), [len(it) for it in parts])
    return Looked(_discounted(Detections.joined(parts), len(parts)), np.hstack(cuts), numbers)


def _starts(length: int, side: int, margin: int) -> list[int]:
    count = max(math.ceil((length - margin) / (side - margin)), 1)
    return [round(it) for it in np.linspace(0, max(length - side, 0), count)]


def _discounted(found: Detections, tiles: int) -> Detections:
    """A model's scores presume a frame with animals in it, but each tile can add false alarms.

    So the odds fall at a scale that shows few sure animals for its number of tiles.
    """
    odds = np.clip((np.sum(found.scores >= SURE) / tiles / USUAL_CROWD) ** 2, MIN_ODDS, 1)
    scores = odds * found.scores / (1 - (1 - odds) * found.scores)
    return Detections(found.boxes, scores, found.class_ids)


def _one_box_each(found: Detections, cut: Array, tiles: Array, scales: Array) -> Detections:
    """A box gives way to a better one from another tile, if it is the same or a part of it."""
    order = np.argsort(-found.scores * np.where(cut, SURE, 1), kind="stable")
    found, cut, tiles, scales = found[order], cut[order], tiles[order], scales[order]
    boxes, kept = found.boxes.copy(), np.ones(len(found), bool)
    for row, others, shared in _touching(found.boxes):
        if not kept[row]:
            continue
        elsewhere = (tiles[others] != tiles[row]) | (scales[others] != scales[row])
        own, areas = box_areas(found.boxes[row : row + 1]), box_areas(found.boxes[others])
        akin, rescaled = (
            found.class_ids[others] == found.class_ids[row],
            scales[others] != scales[row],
        )
        same = (shared > SAME * (own + areas - shared)) & (akin | rescaled)
        part = (shared > INSIDE * areas) & (cut[others] | (akin & rescaled))
        around = (shared > INSIDE * own) & akin & (rescaled | cut[row])
        # Too large for the overlap, so each tile has one end of it.
        rest = (
            cut[row]
            & cut[others]
            & akin
            & ~rescaled
            & _in_line(found.boxes[row], found.boxes[others])
        )
        doubles = elsewhere & kept[others] & (same | part | around | rest)
        if cut[row]:
            pieces = found.boxes[[row, *others[doubles & (rest | around)]]]
            boxes[row] = *pieces[:, :2].min(axis=0), *pieces[:, 2:].max(axis=0)
        kept[others[doubles]] = False
    found = found.with_boxes(boxes)[kept]
    return found[np.argsort(-found.scores, kind="stable")]


def _touching(boxes: Array) -> Iterator[tuple[int, Array, Array]]:
    """Each box that overlaps later ones, with their rows and the areas that they share."""
    for first in range(0, len(boxes), BLOCK):
        block = boxes[first : first + BLOCK]
        near = np.ones((len(block), len(boxes)), bool)
        for axis in (0, 1):
            near &= block[:, None, axis] < boxes[:, axis + 2]
            near &= block[:, None, axis + 2] > boxes[:, axis]
        near = np.triu(near, first + 1)
        for row in np.flatnonzero(near.any(axis=1)).tolist():
            others, box = np.flatnonzero(near[row]), block[row : row + 1]
            yield first + row, others, overlaps(box, boxes[others], True)[0] * box_areas(box)


def _in_line(box: Array, others: Array) -> Array:
    """Whether they span much the same rows, or the same columns."""
    shared = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
    spanned = np.maximum(box[2:], others[:, 2:]) - np.minimum(box[:2], others[:, :2])
    return np.asarray((shared > SAME * spanned).any(axis=1))
