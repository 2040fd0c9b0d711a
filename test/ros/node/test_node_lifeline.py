"""The node's second way in, for a Fast DDS shared-memory port that has gone deaf."""

import re
from contextlib import suppress
from pathlib import Path
from unittest.mock import Mock

import pytest

pytest.importorskip("rclpy")

import rclpy
from rig import FOUND, boxes, frame, wait_for
from sensor_msgs.msg import Image

from uw_detector.ros.node import lifeline

SOONER = "from uw_detector.ros.node import lifeline; lifeline.PATIENCE = 0.5"


def deafen(process):
    """Unlinks the ports on which it takes messages, which are the odd ones, but not discovery's."""
    ports = []
    for descriptor in Path(f"/proc/{process.pid}/fd").iterdir():
        with suppress(OSError):
            ports += re.findall(
                r"^(/dev/shm/fast\w+_port\d*[13579])_el$", str(descriptor.readlink())
            )
    for port in ports:
        Path(port).unlink()
    return ports


def test_frames_get_through_when_the_nodes_port_has_gone_deaf(rig):
    process = rig.launch(prelude=SOONER)
    first = rig.camera()
    first.detect()
    first.close()
    if not deafen(process):
        pytest.skip("the node is not using Fast DDS's shared memory")
    # A participant that starts now writes to a new port of that name, which nobody reads.
    restarted = rig.spin(lambda it: rclpy.create_node("cam", namespace=rig.namespace, context=it))
    camera = restarted.create_publisher(Image, "image", 10)
    first.results.clear()
    wait_for(lambda: len(first.results) > 20, lambda: camera.publish(frame()))
    assert boxes(first.results[-1]) == FOUND
    assert "through a second DDS participant" in rig.log()
    process.terminate()
    assert process.wait() == 0


def test_a_slow_camera_gets_a_participant_only_until_its_pace_is_known(monkeypatch):
    opened, now = Mock(), [0]
    monkeypatch.setattr(lifeline, "SideNode", opened)
    monkeypatch.setattr(lifeline, "monotonic", lambda: now[0])
    line = lifeline.Lifeline(Mock(), Mock())

    def run(frames, period):
        for second in range(1, frames * period + 1):
            now[0] += 1
            line.watch(Mock())
            if second % period == 0:
                line.heard()

    run(frames=50, period=15)
    assert opened.call_count == 2  # after 5 and 10 s of the first gap
    run(frames=200, period=1)
    run(frames=1, period=7)
    assert opened.call_count == 3


def test_a_camera_that_only_paused_loses_nothing_and_is_not_heard_twice(rig):
    rig.launch(prelude=SOONER)
    camera = rig.camera()
    camera.detect()
    wait_for(lambda: camera.publisher.get_subscription_count() == 2)
    camera.results.clear()
    sent = []
    while len(sent) < 10 or camera.publisher.get_subscription_count() > 1:
        sent.append(camera.send(frame()))
        wait_for(lambda: sent[-1] in camera.answered(), pause=0.005)
        assert len(sent) < 5000
    assert camera.answered() == sent
