import tracemalloc

import numpy as np
import pytest
from coco_reference import pycocotools_scores, random_frame

from uw_detector import Detections, UwDetectorError
from uw_detector.evaluation.metrics import FRAMES_PER_BATCH, Scorer, score
from uw_detector.evaluation.mistakes import NOTHING, review

NAMES = ("a", "b", "c")
BOX, ELSEWHERE = (0, 0, 10, 10), (50, 50, 60, 60)


def random_frames(seed, count, **settings):
    rng = np.random.default_rng(seed)
    return zip(*(random_frame(rng, **settings) for _ in range(count)), strict=True)


def headline(scores):
    sizes = [-1 if value is None else value for value in scores.ap_by_size.values()]
    return [scores.ap, scores.ap50, scores.ap75, *sizes]


@pytest.mark.parametrize(
    ("seed", "count", "settings"),
    [
        *((seed, 3, {}) for seed in range(10)),
        (0, 40, {"crowds": 0}),
        (0, 40, {"crowds": 0.6}),
        (0, 4, {"strays": 400}),  # more than 100 of a class
        (0, FRAMES_PER_BATCH + 9, {"strays": 2}),
    ],
)
def test_scores_equal_pycocotools(seed, count, settings):
    truths, found = random_frames(seed, count, **settings)
    scores, reference = score(truths, found, NAMES), pycocotools_scores(truths, found, len(NAMES))
    assert headline(scores) == pytest.approx(reference.stats[:6], abs=1e-9)
    for name, part in scores.classes.items():
        expected = reference.eval["precision"][:, :, NAMES.index(name), :, -1].transpose(2, 0, 1)
        np.testing.assert_allclose(np.nan_to_num(part.precisions[0], nan=-1), expected, atol=1e-9)


def test_stated_areas_decide_the_size_as_in_pycocotools():
    truths, found = random_frames(1, 30)
    areas = [np.float32(np.prod(t.boxes[:, 2:] - t.boxes[:, :2], axis=1) * 0.6) for t in truths]
    scorer = Scorer(NAMES)
    for frame in zip(truths, found, areas, strict=True):
        scorer.add(*frame)
    expected = pycocotools_scores(truths, found, len(NAMES), areas).stats[:6]
    assert headline(scorer.scores()) == pytest.approx(expected, abs=1e-9)


def test_a_frame_with_no_objects_counts():
    truths = [Detections([BOX], [1], [0]), Detections()]
    found = [Detections([BOX], [0.5], [0]), Detections([BOX], [0.9], [0])]
    scores = score(truths, found, NAMES)
    assert (scores.frames, scores.ap50) == (2, 0.5)
    assert scores.at(0.5)[1:] == (1, 1, 0)


def test_a_class_with_no_label_is_unscored_and_one_never_found_scores_nothing():
    truth = Detections([BOX, ELSEWHERE], [1, 1], [0, 1])
    scores = score([truth], [Detections([BOX, BOX], [0.5, 0.9], [0, 2])], NAMES)
    assert {name: part.ap for name, part in scores.classes.items()} == {"a": 1, "b": 0}
    assert (scores.ap, scores.unscored, scores.at(0).precision) == (0.5, ("c",), 1)


def test_no_detections_score_zero_and_no_frames_are_refused():
    scores = score([Detections([BOX], [1], [0])], [Detections()], NAMES)
    assert (scores.ap, scores.at(scores.best_threshold).f1) == (0, 0)
    with pytest.raises(UwDetectorError, match="nothing to score"):
        score([], [], NAMES)


def test_false_alarms_are_counted_by_frame():
    truth, far = Detections([BOX], [1], [0]), [500, 500, 520, 520]
    twice, stray = (
        Detections([BOX, BOX], [0.9, 0.4], [0, 0]),
        Detections([far] * 2, [0.6] * 2, [0, 0]),
    )
    scores = score([truth] * 4, [truth, twice, stray, Detections()], NAMES)
    assert [scores.alarmed_at(it) for it in (0, 0.4, 0.5, 0.7)] == [0.5, 0.5, 0.25, 0]
    assert [scores.at(it).false_alarms for it in (0.4, 0.5)] == [3, 2]


@pytest.mark.parametrize("seed", range(3))
def test_the_best_threshold_is_the_best_of_those_tried_one_by_one(seed):
    truths, found = random_frames(seed, 10)
    scores = score(truths, found, NAMES)
    f1s = [
        score(truths, [frame[frame.scores >= threshold] for frame in found], NAMES).at(0).f1
        for threshold in np.unique(np.concatenate([frame.scores for frame in found]))
    ]
    assert scores.at(scores.best_threshold).f1 == max(f1s)


@pytest.mark.parametrize("strays", [5, 400])
def test_mistakes_agree_with_the_scores(strays):
    truths, found = random_frames(2, 60, strays=strays)
    reviews = [review(t, f[f.scores >= 0.3]) for t, f in zip(truths, found, strict=True)]
    counts = [sum(len(judged[kind]) for judged in reviews) for kind in range(3)]
    assert tuple(counts) == score(truths, found, NAMES).at(0.3)[1:]


def test_a_box_of_the_wrong_class_is_a_confusion():
    labels = Detections([BOX, ELSEWHERE], [1, 1], [0, 2])
    judged = review(labels, Detections([BOX, BOX], [0.9, 0.8], [1, 1]))
    assert judged.confusions.tolist() == [[0, 1], [NOTHING, 1], [2, NOTHING]]
    assert (len(judged.misses), len(judged.false_alarms)) == (2, 2)


def test_a_long_run_keeps_few_bytes_for_each_detection():
    labels, found = random_frame(np.random.default_rng(0), strays=290)
    found = found.with_boxes(found.boxes + 1000 * (np.arange(len(found)) > 20)[:, None])
    scorer, frames = Scorer(NAMES), 4 * FRAMES_PER_BATCH
    tracemalloc.start()
    for _ in range(frames):
        scorer.add(labels, found)
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 16 * frames * len(found)
