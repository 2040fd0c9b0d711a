import cv2
import numpy as np
import pytest

from uw_detector import Detections
from uw_detector.imaging.letterbox import Letterbox
from uw_detector.layouts.selection import suppress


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


@pytest.mark.parametrize("width", [400, 640, 960, 1280, 1920, 2560, 3840])
def test_pixels_are_those_of_the_resize_that_every_processor_agrees_on(width):
    frame = np.random.default_rng(0).integers(0, 256, (width * 9 // 16, width, 3), np.uint8)
    wanted = cv2.resize(frame, (640, 360), interpolation=cv2.INTER_LINEAR_EXACT)
    assert np.array_equal(Letterbox(frame.shape[:2], 640, 32).fit(frame)[:360], wanted)
