from types import SimpleNamespace

import numpy as np
import pytest
from rendered_seabed import (
    FISHEYE,
    PLUMB_BOB,
    RATIONAL,
    UNDISTORTED,
    Rendering,
    camera_info,
    range_message,
)

from uw_detector.errors import UwDetectorError
from uw_detector.scene.lens import Lens
from uw_detector.scene.position import (
    DepthImage,
    downward,
    place_by_depth,
    place_by_range,
    read_range,
)

RADIUS, STEPS = 0.08, [(0, 0), (0.2, 0.45), (-0.2, -0.4)]


def discs(scene):
    centres = [scene.ahead(step) for step in STEPS]
    return np.array([scene.box(it, RADIUS) for it in centres]), scene.to_camera(centres)


def depth_message(metres, encoding, order="<", padding=0):
    values = metres if encoding == "32FC1" else np.nan_to_num(metres * 1000, posinf=0).round()
    rows = values.astype(order + ("f4" if encoding == "32FC1" else "u2")).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, padding)))
    height, width = metres.shape
    layout = {"step": rows.shape[1], "is_bigendian": order == ">", "encoding": encoding}
    return SimpleNamespace(data=rows.tobytes(), height=height, width=width, **layout)


def assert_within_2_percent(placed, centres):
    errors = np.linalg.norm(placed.centres - centres, axis=1) / np.linalg.norm(centres, axis=1)
    assert errors.max() < 0.02
    np.testing.assert_allclose(placed.sizes, 2 * RADIUS, rtol=0.02)
    assert (np.linalg.eigvalsh(placed.covariances) > 0).all()
    np.testing.assert_allclose(np.linalg.det(placed.axes), 1)


@pytest.mark.parametrize("lens", [UNDISTORTED, PLUMB_BOB, RATIONAL, FISHEYE], ids=lambda it: it[0])
@pytest.mark.parametrize(("height", "tilt"), [(1.0, 90), (0.9, 60), (0.7, 40)])
def test_discs_by_range_and_by_depth_with_holes(lens, height, tilt):
    scene = Rendering(height, tilt, lens)
    (boxes, centres), lens = discs(scene), Lens.from_camera_info(scene.info)
    assert_within_2_percent(place_by_range(boxes, lens, height, downward(tilt)), centres)
    holes = np.where(np.random.default_rng(0).random(scene.depth.shape) < 0.3, np.nan, scene.depth)
    for layout in (("32FC1",), ("16UC1",), ("16UC1", ">", 3)):
        depth = DepthImage.from_message(depth_message(holes, *layout))
        assert_within_2_percent(place_by_depth(boxes, lens, depth), centres)


@pytest.mark.parametrize("ball", [False, True])
@pytest.mark.parametrize(("height", "tilt"), [(0.9, 60), (0.7, 40)])
def test_an_urchin_may_be_flat_or_a_ball(ball, height, tilt):
    scene = Rendering(height, tilt, PLUMB_BOB)
    centre, lens = scene.ahead((0.1, 0.3)), Lens.from_camera_info(scene.info)
    centre[2] = RADIUS * ball
    boxes, truth = np.array([scene.box(centre, RADIUS, ball)]), scene.to_camera([centre])
    depth = DepthImage(scene.depth_with_ball(centre, RADIUS) if ball else scene.depth, 1.0)
    by_range = place_by_range(boxes, lens, height, downward(tilt), rounded=True)
    assert_within_2_percent(by_range, truth)
    assert_within_2_percent(place_by_depth(boxes, lens, depth, rounded=True), truth)


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("ball", [False, True])
def test_from_above_only_depth_tells_a_ball_from_a_disc(ball, step):
    scene = Rendering(1.0, 90, PLUMB_BOB)
    centre, lens = scene.ahead(step), Lens.from_camera_info(scene.info)
    centre[2] = RADIUS * ball
    boxes, truth = np.array([scene.box(centre, RADIUS, ball)]), scene.to_camera([centre])
    depth = DepthImage(scene.depth_with_ball(centre, RADIUS) if ball else scene.depth, 1.0)
    assert_within_2_percent(place_by_depth(boxes, lens, depth, rounded=True), truth)


def test_a_hole_in_the_middle_leaves_the_rim_and_a_whole_hole_no_position():
    scene = Rendering(1.0, 60)
    (boxes, centres), depth = discs(scene), scene.depth.copy()
    for box, margin in zip(boxes[:2] // 2, (8, -2), strict=True):
        left, top, right, bottom = box.astype(int)
        depth[top + margin : bottom - margin, left + margin : right - margin] = 0
    placed = place_by_depth(boxes, Lens.from_camera_info(scene.info), DepthImage(depth, 1.0))
    assert placed.known.tolist() == [True, False, True]
    np.testing.assert_allclose(placed.centres[0], centres[0], atol=0.01)


def test_the_covariance_matches_the_scatter_of_noisy_readings():
    scene, random = Rendering(2.0, 35), np.random.default_rng(0)
    boxes, lens = (
        np.array([scene.box(scene.ahead((0, 0)), 0.03)]),
        Lens.from_camera_info(scene.info),
    )
    stated = place_by_range(boxes, lens, 2.0, downward(35)).covariances[0]
    readings = zip(random.normal(2, 0.04, 300), random.normal(35, 2, 300), strict=True)
    found = [place_by_range(boxes, lens, h, downward(tilt)).centres[0] for h, tilt in readings]
    assert np.std(found, axis=0)[2] == pytest.approx(stated[2, 2] ** 0.5, rel=0.15)


def test_no_position_at_the_horizon_under_the_seabed_or_for_no_boxes():
    lens = Lens.from_field_of_view(90, (640, 360))
    boxes = np.array([(300, 20, 340, 60), (300, 170, 340, 210), (300, 300, 340, 340)])
    assert place_by_range(boxes, lens, 1, downward(0)).known.tolist() == [False, False, True]
    assert place_by_range(boxes, lens, 1, downward(0), rounded=True).known.sum() == 1
    assert not place_by_range(boxes, lens, -0.1, downward(90)).known.any()
    assert place_by_range(boxes[:0], lens, 1, downward(0)).known.size == 0
    assert place_by_depth(boxes[:0], lens, DepthImage(np.ones((36, 64)), 1)).known.size == 0


@pytest.mark.parametrize("metres", [0.0, -1.0, 0.1, 30.0, np.inf, -np.inf, np.nan])
def test_a_range_outside_its_limits_is_no_range(metres):
    assert np.isnan(read_range(range_message(metres)))


def test_rectified_binned_and_cropped_images():
    info, corner = camera_info((1280, 720), 640, PLUMB_BOB), np.zeros(2)
    assert Lens.from_camera_info(info, "/direct/image_raw").rays(corner)[0] < -1.1
    lens = Lens.from_camera_info(info, "/cam/image_rect_color")
    np.testing.assert_allclose(lens.resized((640, 360)).rays(corner), (-1, -0.5625, 1))
    info.binning_x = info.binning_y = 2
    info.roi.x_offset, info.roi.y_offset, info.roi.width, info.roi.height = 640, 360, 320, 320
    lens = Lens.from_camera_info(info, "image_rect").resized((160, 160))
    np.testing.assert_allclose(lens.rays(np.array([160, 0])), (0.5, 0, 1), atol=1e-9)


def test_what_cannot_be_used_is_named():
    with pytest.raises(UwDetectorError, match="no calibration"):
        Lens.from_camera_info(camera_info((640, 360), 0))
    with pytest.raises(UwDetectorError, match="'omni' with 1 terms is not supported"):
        Lens.from_camera_info(camera_info((640, 360), 500, ("omni", (0.5,))))
    with pytest.raises(UwDetectorError, match="640x480, but the calibration is for 640x360"):
        Lens.from_camera_info(camera_info((640, 360), 500)).resized((640, 480))
    with pytest.raises(UwDetectorError, match="16UC1 or 32FC1"):
        DepthImage.from_message(depth_message(np.ones((4, 4)), "bgr8"))
    with pytest.raises(UwDetectorError, match="not aligned"):
        DepthImage(np.ones((4, 4)), 1).at(np.zeros(2), (640, 360))
