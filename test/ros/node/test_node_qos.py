"""Frames arrive, whatever the publisher's QoS and whenever it starts."""

import pytest

pytest.importorskip("rclpy")

from rclpy.qos import ReliabilityPolicy
from rig import FOUND, boxes, wait_for
from std_msgs.msg import String

from uw_detector.ros.node.diagnostics import ERROR, OK


def subscribes(rig, reliable):
    policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
    subscribers = rig.probe.get_subscriptions_info_by_topic
    return wait_for(lambda: [s.qos_profile.reliability for s in subscribers("image")] == [policy])


@pytest.mark.parametrize("reliable", [True, False])
@pytest.mark.parametrize("camera_first", [True, False])
def test_the_subscription_follows_the_publisher(rig, reliable, camera_first):
    if not camera_first:
        rig.start()
    camera = rig.camera(reliable=reliable)
    if camera_first:
        rig.start()
    assert boxes(camera.detect()) == FOUND
    assert subscribes(rig, reliable)


def test_it_is_reliable_only_while_all_publishers_are(rig):
    rig.start()
    first = rig.camera()
    first.detect()
    second = rig.camera(reliable=False)
    second.detect()
    first.detect()
    assert subscribes(rig, reliable=False)
    second.close()
    assert subscribes(rig, reliable=True)
    first.detect()


def test_an_override_holds_and_a_mismatch_is_explained(rig):
    rig.start(reliability="best_effort", camera_timeout=0.2)
    camera = rig.camera()
    camera.detect()
    assert subscribes(rig, reliable=False)
    camera.close()
    assert rig.set(reliability="reliable").successful
    rig.camera(reliable=False)
    rig.status(level=ERROR, saying="is best effort, so reliability must be auto or best_effort")


def test_a_wrong_topic_is_named_beside_those_that_exist(rig, capfd):
    rig.camera("front/image_raw")
    rig.start(camera_timeout=0.2)
    status, _ = rig.status(level=ERROR, saying=f"{rig.namespace}/front/image_raw")
    assert f"nothing publishes {rig.namespace}/image." in status.message
    assert f"{rig.namespace}/annotated_image" not in status.message
    assert f"nothing publishes {rig.namespace}/image." in capfd.readouterr().err


def test_a_topic_of_another_type_is_named(rig):
    rig.probe.create_publisher(String, "image", 1)
    rig.start(camera_timeout=0.2)
    rig.status(level=ERROR, saying="carries std_msgs/msg/String, not images")


def test_a_silent_camera_shows_and_clears_even_when_sim_time_has_no_clock(rig):
    rig.start(use_sim_time=True)
    camera = rig.camera()
    camera.detect()
    rig.status(level=ERROR, saying="has a publisher, but no frames arrive")
    assert rig.set(camera_timeout=60).successful
    camera.detect()
    rig.status(level=OK)
