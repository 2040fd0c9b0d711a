from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from blob_model import CLASS_NAMES, blob_image

from uw_detector import Detections, Detector, UwDetectorError

SQUARES = [(0, 32, 64), (1, 320, 0), (3, 608, 320)]


@pytest.fixture(scope="module", params=["onnx", "openvino"])
def detector(request, blob_model):
    if request.param == "openvino":
        pytest.importorskip("uw_detector.backends.open_vino", exc_type=ModuleNotFoundError)
    return Detector(blob_model, backend=request.param)


def rows(found):
    return sorted(zip(found.class_ids.tolist(), found.boxes.tolist(), strict=True))


@pytest.mark.parametrize("scale", [1, 2, 3, 6])
def test_boxes_are_in_the_frames_own_pixels(detector, scale):
    found = detector(blob_image(SQUARES, 360, 640, scale))
    assert detector.class_names == CLASS_NAMES
    assert found.boxes.dtype == np.float32
    assert rows(found) == [(c, [v * scale for v in (x, y, x + 32, y + 32)]) for c, x, y in SQUARES]


def test_frames_of_changing_shape_leave_nothing_behind(detector):
    assert len(detector(blob_image(SQUARES))) == 3
    assert rows(detector(blob_image([(2, 32, 576)], 640, 96))) == [(2, [32, 576, 64, 608])]
    assert len(detector(blob_image([], 360))) == 0


@pytest.mark.parametrize("shape", [(1, 1), (1, 5000), (3000, 2)])
def test_any_size_runs(detector, shape):
    assert detector(np.zeros((*shape, 3), np.uint8)).boxes.shape == (0, 4)


def test_a_read_only_view_with_odd_strides_is_read_right(detector):
    view = blob_image(SQUARES)[..., ::-1].copy()[..., ::-1]
    view.flags.writeable = False
    assert rows(detector(view)) == rows(detector(blob_image(SQUARES)))


@pytest.mark.parametrize(
    ("settings", "class_ids"),
    [
        ({"score_threshold": 0.9}, [0, 3]),
        ({"score_threshold": 1}, []),
        ({"class_thresholds": {"Sea Urchin": 0.9}}, [0, 3]),
        ({"score_threshold": 0.99, "class_thresholds": {"echinus": 0.5}}, [1]),
        ({"classes": ["starfish", "urchins"]}, [1, 3]),
        ({"classes": "starfish"}, [3]),
    ],
)
def test_thresholds_and_classes(detector, settings, class_ids):
    image = blob_image(SQUARES)
    image[:32, 320:352, 1] = 207
    assert sorted(detector.tuned(**settings)(image).class_ids) == class_ids
    assert detector(image).class_ids[-1] == 1  # unchanged, and best first


def test_threads_may_share_a_detector(detector):
    places = list(range(0, 640, 32))
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda x: detector(blob_image([(0, x, 0)])), places)
    assert [found.boxes[0, 0] for found in results] == places


@pytest.mark.parametrize(
    "image",
    [
        None,
        np.zeros((8, 8), "u1"),
        np.zeros((8, 8, 4), "u1"),
        np.zeros((8, 8, 3)),
        np.zeros((0, 8, 3), "u1"),
    ],
)
def test_what_is_not_a_bgr_image_is_refused(detector, image):
    with pytest.raises(UwDetectorError, match="an image must be"):
        detector(image)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"input_size": 100}, "multiple of 32 from 64 to 2048, not 100"),
        ({"input_size": 640.0}, "multiple of 32"),
        ({"input_size": 2080}, "multiple of 32"),
        ({"score_threshold": 25}, "from 0 to 1, not 25"),
        ({"score_threshold": float("nan")}, "from 0 to 1"),
        ({"classes": ["crab"]}, "unknown class 'crab': the model has holothurian"),
        ({"threads": -1}, "threads must be"),
        ({"backend": "tflite"}, "unknown backend 'tflite'"),
        ({"device": "gpu"}, "unknown device 'gpu'"),
        ({"device": "cuda:99"}, "cannot use the device cuda:99"),
        ({"device": "tensorrt:99"}, "cannot use the device tensorrt:99"),
        ({"backend": "torch"}, "only as onnx/cuda/fp32"),
    ],
)
def test_bad_settings_are_refused(blob_model, settings, message):
    with pytest.raises(UwDetectorError, match=message):
        Detector(blob_model, **settings)


@pytest.mark.parametrize("shape", [(4, 3), (12,), (3, 2, 2), (1, 3, 4)])
def test_boxes_of_another_shape_are_not_taken_for_three(shape):
    with pytest.raises(ValueError, match="must be N x 4"):
        Detections(np.zeros(shape), [1] * 3, [0] * 3)


def test_detections_cannot_change_or_be_ragged():
    with pytest.raises(ValueError, match="read-only"):
        Detections([[0, 0, 1, 1]], [1], [0]).boxes[0, 0] = 5
    with pytest.raises(ValueError, match="must be N x 4, N and N"):
        Detections([[0, 0, 1, 1]], [], [0])
