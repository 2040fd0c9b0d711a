import cv2
import numpy as np
import pytest

from uw_detector import Detections, Detector
from uw_detector.imaging.files import read_image
from uw_detector.imaging.letterbox import Letterbox
from uw_detector.model.selection import suppress, vote


def test_1080p_runs_at_640_by_384():
    frame = np.zeros((1080, 1920, 3), np.uint8)
    assert Letterbox((1080, 1920), 640, 32).fit(frame).shape == (384, 640, 3)


@pytest.mark.parametrize("seed", range(40))
def test_a_box_on_the_canvas_maps_back_to_its_pixels(seed):
    random = np.random.default_rng(seed)
    height, width = random.integers(100, 900, 2).tolist()
    size = 32 * int(random.integers(5, 20))
    fixed = (size, 320) if seed % 3 == 0 else None
    letterbox = Letterbox((height, width), size, 32, fixed, centred=seed % 2 == 0)
    box = (random.uniform((0, 0, 0.6, 0.6), (0.4, 0.4, 1, 1)) * ([width, height] * 2)).astype(int)
    frame = np.zeros((height, width, 3), np.uint8)
    frame[box[1] : box[3], box[0] : box[2]] = 255
    canvas = letterbox.fit(frame)
    assert canvas.shape[0] % 32 == canvas.shape[1] % 32 == 0
    ys, xs = np.nonzero(canvas[..., 0] > 127)
    seen = letterbox.to_frame(np.float32([[xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]]))
    pixel = max(height / canvas.shape[0], width / canvas.shape[1], 1)
    np.testing.assert_allclose(seen[0], box, atol=0.6 * pixel)
    assert letterbox.to_frame(np.float32([[-9, -9, 9e3, 9e3]])).tolist() == [[0, 0, width, height]]


@pytest.mark.parametrize("seed", range(20))
def test_suppression_is_greedy_and_by_class(seed):
    random = np.random.default_rng(seed)
    corners = random.uniform(-20, 40, (60, 2))
    boxes = np.hstack([corners, corners + random.uniform(20, 50, (60, 2))])
    found = Detections(boxes, np.sort(random.random(60))[::-1], random.integers(0, 3, 60))

    def iou(a, b):
        shared = (np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])).clip(0).prod()
        return shared / ((a[2:] - a[:2]).prod() + (b[2:] - b[:2]).prod() - shared)

    kept = []
    for row in range(60):
        rivals = [other for other in kept if found.class_ids[other] == found.class_ids[row]]
        if all(iou(boxes[row], boxes[other]) <= 0.5 for other in rivals):
            kept.append(row)
    assert suppress(found, 0.5).scores.tolist() == found.scores[kept].tolist()


def test_only_near_boxes_of_its_class_and_of_half_its_score_move_a_box():
    found = Detections(
        [[0, 0, 10, 10], [3, 0, 13, 10], [0, 1, 10, 11], [0, 2, 10, 12], [6, 0, 16, 10], [4] * 4],
        [0.8, 0.6, 0.7, 0.39, 0.7, 0.9],
        [0, 0, 1, 0, 0, 0],
    )
    voted = vote(found[[0, 2, 5]], found, 0.5)
    np.testing.assert_allclose(voted.boxes, [[1, 0, 11, 10], [0, 1, 10, 11], [4] * 4], atol=1e-5)
    assert voted.scores.tolist() == found.scores[[0, 2, 5]].tolist()


def test_a_box_is_the_same_at_any_threshold(data):
    frame = read_image(min((data / "frames").glob("*.jpg")))
    detector = Detector("swift", score_threshold=0.001)
    everything = detector(frame)
    for threshold in (0.03, 0.08, 0.2):
        found = detector.tuned(score_threshold=threshold)(frame)
        assert len(found) > 0
        wanted = everything.boxes[everything.scores >= threshold]
        np.testing.assert_allclose(found.boxes, wanted, atol=0.01)


@pytest.mark.parametrize("width", [400, 640, 960, 1280, 1920, 2560, 3840])
def test_pixels_are_those_of_the_resize_that_every_processor_agrees_on(width):
    frame = np.random.default_rng(0).integers(0, 256, (width * 9 // 16, width, 3), np.uint8)
    wanted = cv2.resize(frame, (640, 360), interpolation=cv2.INTER_LINEAR_EXACT)
    assert np.array_equal(Letterbox(frame.shape[:2], 640, 32).fit(frame)[:360], wanted)
