import json
import subprocess

import numpy as np
import pytest
import rendered_seabed as seabed

pytest.importorskip("scipy", reason="needs the tracking extra")

from scipy.spatial.transform import Rotation

from uw_detector.errors import NotYet, UwDetectorError
from uw_detector.scene.lens import Lens
from uw_detector.scene.poses import PoseBuffer
from uw_detector.scene.position import place_by_range
from uw_detector.scene.readings import Instant
from uw_detector.scene.viewpoint import Echo, camera_in, with_altitude

SECOND = 10**9
TF2 = """
import json, sys, rospy, tf2_py
from geometry_msgs.msg import Quaternion, TransformStamped, Vector3
rows, questions = json.load(sys.stdin)
buffer, answers = tf2_py.BufferCore(rospy.Duration(100)), []
for parent, child, stamp, at, turn in rows:
    it = TransformStamped(child_frame_id=child)
    it.header.frame_id, it.header.stamp = parent, rospy.Time(0, stamp or 0)
    it.transform.translation, it.transform.rotation = Vector3(*at), Quaternion(*turn)
    (buffer.set_transform if stamp else buffer.set_transform_static)(it, "test")
for target, source, stamp in questions:
    try:
        it = buffer.lookup_transform_core(target, source, rospy.Time(0, stamp)).transform
        at, turn = it.translation, it.rotation
        answers.append([at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w])
    except tf2_py.TransformException:
        answers.append(None)
print(json.dumps(answers))
"""


def buffer_of(static=(), **moving):
    poses = PoseBuffer()
    poses.add_message(seabed.transforms(static), static=True)
    for name, rows in moving.items():
        poses.add_message(seabed.transforms(rows, int(name[1:]) * SECOND), static=False)
    return poses


def test_random_trees_give_what_tf2_gives():
    random, poses, rows = np.random.default_rng(0), PoseBuffer(), []
    for child in [*range(1, 9), 10]:
        parent = 9 if child == 10 else random.integers(child)
        stamps = random.permutation(np.arange(8) * 10**8 + SECOND + random.integers(10**8, size=8))
        for stamp in stamps.tolist() if child % 3 else [None]:
            at, angles = random.normal(size=3).tolist(), random.uniform(-180, 180, 3)
            turn = Rotation.from_euler("xyz", angles, degrees=True).as_quat().tolist()
            rows.append((f"f{parent}", f"f{child}", stamp, at, turn))
            message = seabed.transforms([(*rows[-1][:2], at, angles)], stamp or 0)
            poses.add_message(message, static=stamp is None)
    questions = [
        (*(f"f{it}" for it in random.integers(11, size=2)), int(random.uniform(0.9, 1.9) * SECOND))
        for _ in range(300)
    ]
    command, given = ["/usr/bin/python3", "-I", "-c", TF2], json.dumps([rows, questions])
    done = subprocess.run(command, input=given, capture_output=True, text=True, env={}, check=False)
    if "No module named" in done.stderr:
        pytest.skip("needs Debian's python3-tf2 and python3-geometry-msgs")
    answers = json.loads(done.stdout)
    assert 100 < answers.count(None) < 200
    for (target, source, stamp), answer in zip(questions, answers, strict=True):
        if answer is None:
            with pytest.raises(UwDetectorError):
                poses.lookup(target, source, Instant(stamp))
        else:
            pose = poses.lookup(target, source, Instant(stamp))
            np.testing.assert_allclose(pose[:3, 3], answer[:3], atol=1e-6)
            turn = Rotation.from_quat(answer[3:]).as_matrix()
            np.testing.assert_allclose(pose[:3, :3], turn, atol=1e-6)


def test_no_stamp_takes_the_latest_and_nothing_is_guessed():
    poses = buffer_of(t10=[("/map", "/base", (0, 0, 0))], t40=[("map", "base", (9, 0, 0))])
    assert poses.lookup("map", "/base", Instant(0))[0, 3] == 9
    with pytest.raises(UwDetectorError, match="gap of 30"):
        poses.lookup("map", "base", Instant(20 * SECOND))
    with pytest.raises(NotYet, match="no transform joins base and odom"):
        poses.lookup("odom", "base", Instant(0))


def test_loops_and_invalid_transforms_are_refused():
    with pytest.raises(UwDetectorError, match="loop"):
        buffer_of([("a", "b", (0, 0, 0)), ("b", "a", (0, 0, 0))]).lookup("a", "b", Instant(0))
    with pytest.raises(UwDetectorError, match="not valid"):
        buffer_of([("a", "b", (np.nan, 0, 0))])


@pytest.mark.parametrize("seed", range(8))
def test_any_attitude_tilt_and_stereo_baseline_gives_the_place_on_the_seabed(seed):
    random, ned = np.random.default_rng(seed), seed % 2
    attitude, baseline = random.uniform((-15, -15, -180), (15, 15, 180)), 0.12 * (seed > 3)
    mounts = [("base_link", "camera_link", (0.3, 0, 0.1), (0, random.uniform(50, 90), 0))]
    mounts += [*seabed.MOUNTS[1:], ("map", "map_ned", (0, 0, 0), (180, 0, 90))]
    poses, when = (
        buffer_of(mounts, t1=[("map", "base_link", (5, 7, -9), attitude)]),
        Instant(SECOND),
    )
    camera, ping = (poses.lookup("map", it, when) for it in ("optical", "ping"))
    ray = camera[:3, :3] @ (0.1, 0.1, 1)
    truth = camera[:3, 3] + ray * (-10.5 - camera[2, 3]) / ray[2]
    rim = truth + 0.05 * np.array([(np.cos(it), np.sin(it), 0) for it in np.arange(0, 7, 0.05)])
    info = seabed.camera_info((1280, 720), 700.0)
    info.p[3] = -700 * baseline
    pixels = (
        np.c_[(rim - camera[:3, 3]) @ camera[:3, :3], np.ones(len(rim))] @ info.p.reshape(3, 4).T
    )
    pixels = pixels[:, :2] / pixels[:, 2:] + 0.5
    lens, target = Lens.from_camera_info(info, "right/image_rect"), "map_ned" if ned else "map"

    echo = Echo((-10.5 - ping[2, 3]) / ping[2, 0], "ping")
    view = with_altitude(
        camera_in(poses, target, "optical", lens, when), poses, target, echo, when, 0
    )
    box = np.hstack([pixels.min(axis=0), pixels.max(axis=0)])[None]
    placed = place_by_range(box, lens, view.height, view.down).moved(view.pose)
    np.testing.assert_allclose(
        placed.centres[0], truth[[1, 0, 2]] * (1, 1, -1) if ned else truth, atol=0.002
    )
    with pytest.raises(UwDetectorError, match="not downward"):
        with_altitude(view, poses, target, Echo(1, "base_link"), when, 0)
