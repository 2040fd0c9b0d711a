"""A Fast DDS shared-memory port that has gone deaf."""

import re
from contextlib import suppress
from pathlib import Path
from unittest.mock import Mock

import pytest

pytest.importorskip("rclpy")

import rclpy
from lifecycle_msgs.srv import GetState
from rig import frame, wait_for
from sensor_msgs.msg import CameraInfo, Image, Range
from vision_msgs.msg import Detection3DArray

from uw_detector.ros import qos
from uw_detector.ros.node import lifeline, own_messages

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


def test_a_node_whose_port_has_gone_deaf_moves_with_its_settings_and_counts(rig):
    process = rig.launch(prelude=SOONER, tracking=True, position="range", camera_tilt=90)
    first, counts = rig.camera(), rig.listen(own_messages.Counts, "counts", qos.LATCHED)
    assert rig.set(classes="echinus").successful
    wait_for(lambda: counts and sum(counts[-1].counts) == 1, first.detect)
    wait_for(lambda: len(first.results) > 20, first.detect)  # so that empty frames cannot undo it
    first.close()
    if not deafen(process):
        pytest.skip("the node is not using Fast DDS's shared memory")
    # A participant that starts now writes to a new port of that name, which nobody reads.
    restarted = rig.spin(lambda it: rclpy.create_node("cam", namespace=rig.namespace, context=it))
    camera = restarted.create_publisher(Image, "image", 10)
    first.results.clear()
    counts.clear()
    wait_for(lambda: first.results and counts, lambda: camera.publish(frame([])))
    assert "moving to a new participant" in rig.log()
    assert sum(counts[-1].counts) == 1

    info = CameraInfo(
        width=640, height=384, k=[500.0, 0.0, 320.0, 0.0, 500.0, 192.0, 0.0, 0.0, 1.0]
    )
    inputs = {"camera_info": info, "range": Range(range=1.0, max_range=9.0), "image": frame()}
    publishers = {restarted.create_publisher(type(it), name, 10): it for name, it in inputs.items()}
    placed = rig.listen(Detection3DArray, "detections_3d")
    wait_for(
        lambda: placed and len(placed[-1].detections) == 1,
        lambda: [publisher.publish(message) for publisher, message in publishers.items()],
    )
    client = restarted.create_client(GetState, "uw_detector/get_state")
    replies = []
    wait_for(
        lambda: any(reply.done() for reply in replies),
        lambda: replies.append(client.call_async(GetState.Request())),
    )
    process.terminate()
    assert process.wait() == 0


def test_a_slow_camera_gets_a_participant_only_until_its_pace_is_known(monkeypatch):
    opened, now = Mock(), [0]
    monkeypatch.setattr(lifeline, "SideNode", opened)
    monkeypatch.setattr(lifeline, "monotonic", lambda: now[0])
    line = lifeline.Lifeline(Mock())

    def run(frames, period):
        for second in range(1, frames * period + 1):
            now[0] += 1
            line.watch([])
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
