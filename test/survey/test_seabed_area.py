import cv2
import numpy as np
import pytest
from rendered_seabed import Rendering

pytest.importorskip("scipy", reason="needs the tracking extra")
pytest.importorskip("shapely", reason="needs the report extra")

from scipy.spatial.transform import Rotation

from uw_detector.survey.navigation import Navigation, Pose
from uw_detector.survey.seabed import Mounting, Seabed

SIZE = (1280, 720)


def seabed(tilt, navigation=None, altitude=1.0):
    return Seabed(navigation or Navigation(), Mounting(tilt, altitude=altitude, field_of_view=90))


def test_a_level_camera_sees_a_wedge_out_to_the_limit():
    level = seabed(0)
    level.add(0, SIZE, None, None)
    assert level.seen().area == pytest.approx(np.pi * 3**2 / 4 - (640 / 360) ** 2, rel=0.02)


def test_a_tilted_camera_is_followed_by_the_motion_in_its_pictures():
    scene, tilted = Rendering(1.0, 50, focal=640.0), seabed(50)
    marks = np.array([scene.ahead((x, y)) for x in (-0.3, 0.3) for y in (-0.3, 0.3)])
    pixels = [scene.project(marks - step) + 0.5 for step in ((0, 0, 0), (0.1, 0.02, 0))]
    motion = cv2.findHomography(*pixels)[0]
    views = [tilted.add(stamp, SIZE, None, motion if stamp else None) for stamp in range(11)]
    np.testing.assert_allclose(views[-1].position, (1.0, 0.2), atol=0.005)


def test_pitch_tilts_the_camera_and_leans_the_altimeter():
    navigation = Navigation()
    navigation.ranges.add(0, 2.0)
    nose_down = Pose(np.zeros(2), Rotation.from_euler("y", 30, degrees=True).as_matrix())
    view = seabed(60, navigation, altitude=None).add(0, SIZE, nose_down, None)
    np.testing.assert_allclose(view.down, (0, 0, 1), atol=1e-9)
    assert view.height == pytest.approx(3**0.5)
