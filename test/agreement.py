"""Checks that two detectors see the same."""

import numpy as np
from box_gaps import box_gaps

from uw_detector.imaging.files import read_image

CONFIDENT = 0.5


def val_frames(data):
    """A few real frames in several shapes."""
    paths = sorted((data / "urpc" / "images" / "val").iterdir())[::50]
    frames = [read_image(path) for path in paths]
    return [*frames, frames[1][:, :300], frames[2][100:]]


def assert_same_boxes(first, second, data, pixels=1.0, score=0.03):
    """Each one's confident boxes are among the other's, to within `pixels`."""
    gaps = np.vstack([box_gaps(first(f), second(f), CONFIDENT) for f in val_frames(data)])
    assert len(gaps) >= 20
    assert (gaps <= (pixels, score)).all(), gaps.max(axis=0)
