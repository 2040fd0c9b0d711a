import numpy as np
import pytest
from agreement import val_frames

from uw_detector import Detector
from uw_detector.export.threshold import matched_threshold, shifted

SCORES = np.linspace(0.9, 0.1, 400)


@pytest.mark.parametrize("shift", [-0.05, 0, 0.04])
def test_the_threshold_follows_the_scores(shift):
    assert shifted(0.3, SCORES, SCORES + shift) == round(0.3 + shift, 2)


def test_scores_far_from_the_threshold_do_not_move_it():
    assert shifted(0.3, SCORES, np.where(SCORES > 0.5, SCORES + 0.1, SCORES)[:-20]) == 0.3


@pytest.mark.parametrize(("wanted", "found"), [([], []), ([0.3], []), ([], [0.5]), ([0.3], [0.38])])
def test_a_few_boxes_leave_the_threshold_alone(wanted, found):
    assert shifted(0.3, np.array(wanted), np.array(found)) == 0.3


def test_a_model_whose_logits_are_raised_reports_as_many_boxes_as_before(data):
    class Raised:
        signature = (exact := Detector("swift")).backend.signature

        def __call__(self, image):
            logits, distances = self.exact.backend(image)
            return logits + 0.5, distances

    frames, raised = val_frames(data), Detector.from_backend(Raised(), "raised")
    threshold = matched_threshold(Raised.exact, raised, frames, 640)
    before, unmatched, matched = (
        sum(len(detector(frame)) for frame in frames)
        for detector in (Raised.exact, raised, raised.tuned(score_threshold=threshold))
    )
    assert abs(matched - before) <= 0.1 * before < unmatched - before
