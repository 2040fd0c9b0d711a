"""What went right and wrong in one frame, at one score threshold."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from uw_detector.detections import Detections, overlaps
from uw_detector.evaluation.matching import IOU_THRESHOLDS, scored_rows
from uw_detector.support.arrays import Integers

NOTHING = -1  # so it indexes a confusion matrix's last row or column


class Review(NamedTuple):
    hits: Detections
    false_alarms: Detections
    misses: Detections
    confusions: Integers  # rows of (labelled class, class found), either of which may be NOTHING

    @property
    def mistakes(self) -> int:
        return len(self.false_alarms) + len(self.misses)

    def of_classes(self, class_ids: ArrayLike) -> Review:
        """Finding an animal of a class that nobody labelled is not a false alarm."""
        kept = np.isin(self.false_alarms.class_ids, class_ids)
        return self._replace(false_alarms=self.false_alarms[kept])


def review(labels: Detections, found: Detections) -> Review:
    """Agrees with the scores at IoU 0.5, and also pairs boxes that differ only in class."""
    found = found[scored_rows(labels, found)]
    crowd = labels.scores == 0
    ious = overlaps(found.boxes, labels.boxes, crowd)
    rows, columns = np.nonzero(ious >= IOU_THRESHOLDS[0])
    confused = found.class_ids[rows] != labels.class_ids[columns]
    order = np.lexsort(
        (-columns, -ious[rows, columns], crowd[columns], rows, -found.scores[rows], confused)
    )
    order = order[~(confused & crowd[columns])[order]]
    partner = np.full(len(found), NOTHING)
    taken = np.zeros(len(labels), bool)
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if partner[row] == NOTHING and not taken[column]:
            partner[row], taken[column] = column, not crowd[column]
    labelled = np.append(labels.class_ids, NOTHING)[partner]
    counted = ~np.append(crowd, False)[partner]
    hit = counted & (labelled == found.class_ids)
    missed = ~crowd
    missed[partner[hit]] = False
    unseen = labels.class_ids[~taken & ~crowd]
    confusions = np.r_[
        np.c_[labelled, found.class_ids][counted], np.c_[unseen, np.full(len(unseen), NOTHING)]
    ]
    return Review(found[hit], found[counted & ~hit], labels[missed], confusions)
