import cv2
import numpy as np
import pytest
from rendered_seabed import Rendering

pytest.importorskip("scipy", reason="needs the tracking extra")
pytest.importorskip("shapely", reason="needs the report extra")

from rendered_seabed import set_pose

from uw_detector.recordings import Frame
from uw_detector.recordings.bag_types import Blanks
from uw_detector.scene.readings import Instant
from uw_detector.scene.tracking import Tracked
from uw_detector.scene.viewpoint import Echo
from uw_detector.survey.navigation import ODOMETER, Navigation
from uw_detector.survey.seabed import Mounting, Seabed

FRAME = Frame(np.zeros((720, 1280, 3), np.uint8), "", 0)


def seabed(tilt, navigation=None, altitude=1.0):
    return Seabed(navigation or Navigation(), Mounting(tilt, altitude=altitude, field_of_view=90))


def look(ground, motion=None):
    tracked = Tracked(*[None] * 5, motion, None if motion is None else 0.9)
    return ground.add(FRAME, Instant(1), tracked)


def test_a_level_camera_sees_a_wedge_out_to_the_limit():
    look(level := seabed(0))
    assert level.seen().area == pytest.approx(np.pi * 3**2 / 4 - (640 / 360) ** 2, rel=0.02)


def test_a_tilted_camera_is_followed_by_the_motion_in_its_pictures():
    scene, tilted = Rendering(1.0, 50, focal=640.0), seabed(50)
    marks = np.array([scene.ahead((x, y)) for x in (-0.3, 0.3) for y in (-0.3, 0.3)])
    pixels = [scene.project(marks - step) + 0.5 for step in ((0, 0, 0), (0.1, 0.02, 0))]
    motion = cv2.findHomography(*pixels)[0]
    views = [look(tilted, motion if step else None) for step in range(11)]
    np.testing.assert_allclose(views[-1].position[:2], (1.0, 0.2), atol=0.005)


def test_pitch_tilts_the_camera_and_leans_the_altimeter():
    navigation, pose = Navigation(), Blanks("geometry_msgs").Pose()
    navigation.ranges.add(1, Echo(2.0))
    set_pose(pose.position, pose.orientation, (0, 0, 0), (0, 30, 0))
    navigation.poses.add("odom", ODOMETER, 1, pose.position, pose.orientation)
    view = look(seabed(60, navigation, altitude=None))
    np.testing.assert_allclose(view.down, (0, 0, 1), atol=1e-9)
    assert view.height == pytest.approx(3**0.5)
