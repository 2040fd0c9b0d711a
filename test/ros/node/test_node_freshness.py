"""Newest frame only, fair turns and the rate cap. The model is held still, so nothing is timed."""

import threading

import pytest

pytest.importorskip("rclpy")

from rig import FOUND, boxes, frame, settle, wait_for

from uw_detector.messages import read_stamp, write_stamp
from uw_detector.ros.node import camera as camera_module

SMALL = {"squares": [], "height": 32, "width": 32}


class Turnstile:
    """Lets the node's model run once for each `release`."""

    def __init__(self, rig, node):
        self.entered, self._passes, timed = 0, threading.Semaphore(0), node.snapshot.detector.timed
        self.release = self._passes.release
        rig.callback(self.release, 1000)

        def held(*frame):
            self.entered += 1
            self._passes.acquire()
            return timed(*frame)

        node.snapshot.detector.timed = held


def deliver(camera, inside):
    """Sends a frame and waits until the node's Camera has it."""
    before = inside.statistics.summary()["frames_received"]
    stamp = camera.send(frame(**SMALL))
    wait_for(lambda: inside.statistics.summary()["frames_received"] > before, pause=0.002)
    return stamp


def test_under_overload_only_the_newest_frame_waits(rig):
    node, camera = rig.start(), rig.camera()
    settle(camera)
    dropped = node.cameras[0].statistics.summary()["frames_dropped"]
    turnstile = Turnstile(rig, node)
    first = camera.send(frame(**SMALL))
    wait_for(lambda: turnstile.entered)
    stamps = [deliver(camera, node.cameras[0]) for _ in range(10)]
    turnstile.release(100)
    wait_for(lambda: stamps[-1] in camera.answered())
    assert camera.answered() == [first, stamps[-1]]
    _, values = rig.status(frames_dropped=dropped + 9)
    assert values["frames_received"] == values["frames_processed"] + values["frames_dropped"]


def test_cameras_have_their_own_outputs_and_take_fair_turns(rig):
    node = rig.start(cameras="front, down=belly/image_raw")
    front = rig.camera("front/image", detections="front/detections")
    down = rig.camera("belly/image_raw", reliable=False, detections="down/detections")
    assert boxes(front.detect()) == FOUND
    assert boxes(down.detect(frame([(0, 0, 0)]))) == {("holothurian", 0, 0, 32, 32)}
    settle(front, down)
    turnstile = Turnstile(rig, node)
    deliver(front, node.cameras[0])
    for turn in range(1, 7):
        wait_for(lambda turn=turn: turnstile.entered == turn)
        deliver(down, node.cameras[1])
        for _ in range(3):  # the faster camera must not crowd the other out
            deliver(front, node.cameras[0])
        turnstile.release()
        wait_for(lambda turn=turn: len(front.results) + len(down.results) == turn)
        assert len(front.results) - len(down.results) == turn % 2
    assert rig.status("down")[0].hardware_id == f"{rig.namespace}/belly/image_raw"


def test_the_rate_cap_holds_and_can_be_lifted(rig, monkeypatch):
    node, camera = rig.start(), rig.camera()
    settle(camera)
    assert rig.set(max_rate=4).successful
    admitted, inside = [], node.cameras[0]
    for tick in range(17):  # a camera at 16 Hz, by a clock that only the test moves
        monkeypatch.setattr(camera_module, "monotonic", lambda tick=tick: 2**30 + tick / 16)
        stamp = deliver(camera, inside)
        if tick in (0, 2, 6, 10, 14):
            admitted.append(stamp)
            wait_for(lambda stamp=stamp: stamp in camera.answered())
    assert rig.set(max_rate=0).successful
    monkeypatch.setattr(camera_module, "monotonic", lambda: 2**30 + 1)
    admitted.append(deliver(camera, inside))
    wait_for(lambda: admitted[-1] in camera.answered())
    assert camera.answered() == admitted


def test_stamps_that_jump_back_or_are_zero_change_nothing(rig):
    rig.start(use_sim_time=True)
    camera, message = rig.camera(), frame()
    settle(camera)
    for count, stamp in enumerate((2 * 10**18, 5 * 10**9, 0, 0), 1):
        write_stamp(message.header, stamp)
        camera.publisher.publish(message)
        wait_for(lambda count=count: len(camera.results) == count)
        assert (read_stamp(camera.results[-1].header), boxes(camera.results[-1])) == (stamp, FOUND)
