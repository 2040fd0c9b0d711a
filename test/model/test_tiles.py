import cv2
import numpy as np
import pytest
from blob_model import blob_image

from uw_detector import Detections, Detector, UwDetectorError
from uw_detector.evaluation.metrics import score
from uw_detector.model.tiles import detect_in_tiles


def white_patches(piece):
    """A model that finds any white rectangle of 8 to 400 pixels, also part of one."""
    scale = 640 / max(piece.shape)
    grey = cv2.resize(piece[..., 0], None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST)
    x, y, width, height, _ = cv2.connectedComponentsWithStats(grey // 128)[2][1:].T
    sides = np.maximum(width, height)
    boxes = np.c_[x, y, x + width, y + height][(sides >= 8) & (sides <= 400)] / scale
    return Detections(boxes, [0.9] * len(boxes), [0] * len(boxes))


@pytest.mark.parametrize("seed", range(6))
def test_an_animal_of_any_size_on_any_seam_is_one_box(seed):
    random, image = np.random.default_rng(seed), np.zeros((2000, 3000, 3), np.uint8)
    side = (30, 60, 120, 200, 350, 700)[seed]
    corners = np.mgrid[: 3000 - 2 * side : 2 * side + 90, : 2000 - 2 * side : 2 * side + 90]
    corners = corners.reshape(2, -1).T
    corners += random.integers(side, size=corners.shape)
    for x, y in corners:
        image[y : y + side, x : x + side] = 255
    truth = Detections(np.c_[corners, corners + side], [1] * len(corners), [0] * len(corners))
    found = detect_in_tiles(image, (640, 640), white_patches, np.float32([0.3]))
    assert len(found) == score([truth], [found], ["patch"]).at(0.3).hits == len(truth)


def test_auto_takes_tiles_for_large_stills_alone(blob_model):
    detector = Detector(blob_model, backend="onnx")
    image = blob_image([(1, 64, 96)], 2880, 3840)
    assert detector(image).boxes.tolist() == [[64, 96, 96, 128]]
    assert not len(detector.timed(image, video=True)[0])
    assert not len(detector.tuned(tiles="never")(image))
    assert not len(detector(image[:2160]))
    assert len(detector.tuned(tiles="always")(image[:2160])) == 1
    with pytest.raises(UwDetectorError, match="auto, always, never"):
        detector.tuned(tiles=True)


def test_no_cap_drops_boxes(blob_model):
    squares = [(1, x, y) for x in range(0, 2048, 64) for y in range(0, 1024, 64)]
    detector = Detector(blob_model, backend="onnx", input_size=2048)
    assert len(detector(blob_image(squares, 1024, 2048))) == len(squares) == 512
