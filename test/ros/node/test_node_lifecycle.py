"""Starting, stopping and the states between."""

import signal
import threading

import pytest

pytest.importorskip("rclpy")

from lifecycle_msgs.msg import Transition
from rig import DEADLINE, FOUND, boxes, frame, wait_for

from uw_detector.ros.node.diagnostics import ERROR, WARN


def test_a_managed_node_works_only_while_active(rig):
    node, camera = rig.start(autostart=False), rig.camera()
    assert (rig.state(), node.snapshot) == ("unconfigured", None)
    rig.status("detector", WARN, "Not active")
    for _ in range(2):
        assert rig.transition(label="configure")
        assert camera.publisher.get_subscription_count() == 0
        for _ in range(2):
            assert rig.transition(label="activate")
            assert boxes(camera.detect()) == FOUND
            assert rig.transition(label="deactivate")
            wait_for(lambda: camera.publisher.get_subscription_count() == 0)
            wait_for(lambda: "worker" not in [thread.name for thread in threading.enumerate()])
        assert rig.transition(label="cleanup")
        assert node.snapshot is None
        wait_for(lambda: rig.probe.count_publishers("detections") == 0)
    assert rig.transition(label="shutdown")
    assert rig.state() == "finalized"


def test_an_invalid_transition_is_refused_and_harms_nothing(rig):
    rig.start()
    for transition in (Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_CLEANUP, 200):
        assert not rig.transition(id=transition)
    assert not rig.transition(label="activate")
    assert rig.state() == "active"
    assert boxes(rig.camera().detect()) == FOUND


def test_a_failed_configure_says_why_and_can_be_mended(rig):
    rig.start(autostart=False, model="missing.onnx")
    assert not rig.transition(label="configure")
    assert rig.state() == "unconfigured"
    rig.status("detector", ERROR, "missing.onnx does not exist")
    assert rig.set(model=str(rig.model)).successful
    assert rig.transition(label="configure")
    assert rig.transition(label="activate")
    assert boxes(rig.camera().detect()) == FOUND


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_busy_node_cleanly(rig, number):
    process, camera, message = rig.launch(), rig.camera(), frame()
    camera.detect()

    def insist():  # launch passes on the Ctrl-C that the terminal has sent already
        camera.send(message)
        process.send_signal(number)

    wait_for(lambda: process.poll() is not None, insist)
    assert process.returncode == 0
    assert "Traceback" not in rig.log()
    assert "ERROR" not in rig.log()


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"model": "nonesuch"}, "unknown model 'nonesuch'"),
        ({"model": "best.pt"}, "yolo export"),
        ({"device": "cuda:99"}, "cuda:99"),
        ({"input_size": 100}, "input_size must be a multiple of 32"),
        ({"cameras": "front=/bad//topic"}, "Cannot configure"),
    ],
)
def test_a_node_that_cannot_start_exits_with_one_line(rig, parameters, cause):
    assert rig.launch(**parameters).wait(DEADLINE) == 1
    assert cause in rig.log().splitlines()[-1]
    assert "Traceback" not in rig.log()


@pytest.mark.parametrize(("module", "cure"), [("cv2", "pip install"), ("vision_msgs", "rosdep")])
def test_a_missing_module_is_named_with_the_interpreter_and_the_cure(rig, module, cure):
    process = rig.launch(prelude=f"import sys; sys.modules['{module}'] = None")
    assert process.wait(DEADLINE) == 1
    (line,) = rig.log().splitlines()
    assert all(word in line for word in (module, process.args[0], cure))


def test_detection_needs_neither_our_messages_nor_cv_bridge_nor_torch(rig):
    hidden = dict.fromkeys(["uw_detector_msgs", "cv_bridge", "torch", "onnx", "rosbags", "tqdm"])
    rig.launch(prelude=f"import sys; sys.modules.update({hidden})")
    assert boxes(rig.camera().detect()) == FOUND
    assert rig.log().count("ln -s uw_detector/uw_detector_msgs src/") == 1
    rig.status()
