"""Pairs detections with labels by COCO's rules, many frames at a time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from uw_detector.detections import Detections, box_areas, overlaps
from uw_detector.support.arrays import Array, Floats, Integers

IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
SIZES = {"all": (0, 1e10), "small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, 1e10)}
MAX_PER_CLASS = 100  # COCO scores only this many detections of a class in a frame
FALSE_ALARM, HIT, IGNORED = range(3)


class Candidates(NamedTuple):
    """One frame, reduced to what scoring needs. A pair is a detection and a label it could hit."""

    scores: Floats  # per detection, sorted by class and then best first
    class_ids: Integers
    in_size: Array  # detections x sizes
    label_class_ids: Integers
    crowd: Array  # per label
    wanted: Array  # labels x sizes: missing it would count
    pairs: Integers  # rows of (detection, label), each detection's best overlap last
    pair_ious: Array


def scored_rows(labels: Detections, found: Detections) -> Integers:
    """The detections that count, by class and then best first."""
    order = np.lexsort((-found.scores, found.class_ids))
    # COCO's frames have fewer labels than that. A large still may have many times as many.
    limit = MAX_PER_CLASS * (1 + max(len(labels) - 1, 0) // MAX_PER_CLASS)
    return order[_rank_in_run(found.class_ids[order]) < limit]


def find_candidates(labels: Detections, found: Detections, areas: Floats | None) -> Candidates:
    order = scored_rows(labels, found)
    boxes, class_ids = found.boxes[order], found.class_ids[order]
    crowd = labels.scores == 0
    ious = overlaps(boxes, labels.boxes, crowd)
    pairs = np.argwhere((ious >= IOU_THRESHOLDS[0]) & (class_ids[:, None] == labels.class_ids))
    pair_ious = ious[pairs[:, 0], pairs[:, 1]]
    best_last = np.lexsort((pair_ious, pairs[:, 0]))
    return Candidates(
        found.scores[order],
        class_ids,
        _in_size(box_areas(boxes)),
        labels.class_ids,
        crowd,
        _in_size(box_areas(labels.boxes) if areas is None else areas) & ~crowd[:, None],
        pairs[best_last],
        pair_ious[best_last],
    )


def join(frames: Sequence[Candidates]) -> Candidates:
    counts = np.array([(len(frame.scores), len(frame.crowd)) for frame in frames])
    offsets = np.repeat(counts.cumsum(axis=0) - counts, [len(f.pairs) for f in frames], axis=0)
    joined = Candidates(*map(np.concatenate, zip(*frames, strict=True)))
    return joined._replace(pairs=joined.pairs + offsets)


def match(batch: Candidates, frame_of: Integers) -> tuple[Integers, Array]:
    """The detections that have a pair, and their outcomes by size and IoU threshold.

    Matching is greedy, so the detections of one class in one frame must take turns. Other
    classes and frames cannot interfere, so each turn is one array operation over all of them.
    """
    paired, pair_owner = np.unique(batch.pairs[:, 0], return_inverse=True)
    groups = frame_of[paired] * (np.max(batch.class_ids, initial=0) + 1) + batch.class_ids[paired]
    pair_turn = _rank_in_run(groups)[pair_owner]
    shape = len(SIZES), len(IOU_THRESHOLDS)
    free = np.ones((len(batch.crowd), *shape), bool)
    outcomes = np.empty((len(paired), *shape), np.int8)
    for turn in np.unique(pair_turn):
        now = np.flatnonzero(pair_turn == turn)
        labels = batch.pairs[now, 1]
        owners, starts, owner = np.unique(pair_owner[now], return_index=True, return_inverse=True)
        possible = free[labels] & (batch.pair_ious[now, None, None] >= IOU_THRESHOLDS)
        # A wanted label beats an ignored one, and then the greater overlap wins.
        merit = np.arange(1, len(now) + 1)[:, None] + len(now) * batch.wanted[labels]
        merit = merit.astype(np.int32)[:, :, None] * possible
        best = np.maximum.reduceat(merit, starts)
        taken, size, threshold = np.nonzero(possible & (merit == best[owner]))
        free[labels[taken], size, threshold] = batch.crowd[labels[taken]]
        excused = (best > 0) | ~batch.in_size[paired[owners], :, None]
        outcomes[owners] = np.where(best > len(now), HIT, np.where(excused, IGNORED, FALSE_ALARM))
    return paired, outcomes


def _in_size(areas: Array) -> Array:
    low, high = np.array(list(SIZES.values())).T
    return np.asarray((low <= areas[:, None]) & (areas[:, None] <= high))


def _rank_in_run(ascending: Integers) -> Integers:
    return np.arange(len(ascending)) - np.searchsorted(ascending, ascending)
