"""Checks that two detectors see the same."""

import numpy as np

from uw_detector.imaging.files import read_image

CONFIDENT = 0.5


def val_frames(data):
    """A few real frames in several shapes."""
    paths = sorted((data / "urpc" / "images" / "val").iterdir())[::50]
    frames = [read_image(path) for path in paths]
    return [*frames, frames[1][:, :300], frames[2][100:]]


def assert_same_boxes(first, second, data, pixels=1.0, score=0.03):
    """Each one's confident boxes are among the other's, to within `pixels`."""
    compared = 0
    for frame in val_frames(data):
        results = first(frame), second(frame)
        for these, those in (results, results[::-1]):
            sure = these[these.scores >= CONFIDENT]
            for box, value, class_id in zip(sure.boxes, sure.scores, sure.class_ids, strict=True):
                same = those[those.class_ids == class_id]
                gaps = np.abs(same.boxes - box).max(axis=1)
                assert gaps.min(initial=np.inf) <= pixels
                assert abs(same.scores[gaps.argmin()] - value) <= score
                compared += 1
    assert compared >= 20
