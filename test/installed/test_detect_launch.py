"""`ros2 launch uw_detector detect.launch.py`, with the shipped weights.

`colcon test` runs this folder on a vehicle, so it needs no more than the node does, and no fixture
from outside it.
"""

import os
import re
import runpy
import signal
import subprocess
import time
from contextlib import closing, suppress
from pathlib import Path
from unittest.mock import patch
from uuid import uuid4

import pytest

pytest.importorskip("launch_ros", reason="launch_ros is not installed")

import rclpy
from rcl_interfaces.srv import GetParameters
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from uw_detector.ros.images import image_message
from uw_detector.ros.node.settings import DECLARATIONS
from uw_detector.ros.transport import private_environment

SEABED = Path(__file__).resolve().parents[2] / "scripts" / "support" / "seabed.py"
PATIENCE = 120


class Vehicle:
    """A launch process, and a node that stands for the camera and the autonomy stack."""

    def __init__(self, folder):
        self.log = folder / "launch.log"
        self.namespace = f"/test_{uuid4().hex[:8]}"
        self.context = rclpy.Context()
        rclpy.init(args=[], context=self.context)
        self.node = rclpy.create_node("vehicle", namespace=self.namespace, context=self.context)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)
        self.process = None

    def launch(self, *arguments, file=("uw_detector", "detect.launch.py")):
        command = ["ros2", "launch", *file, f"namespace:={self.namespace}", *arguments]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command, stdout=log, stderr=log, cwd=self.log.parent, start_new_session=True
            )

    def wait_for(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            assert self.process.poll() is None, self.log.read_text()
            assert time.monotonic() < deadline, self.log.read_text()
            self.executor.spin_once(0.2)
        return result

    def detect(self, topic):
        """The names of what the detector finds on a drawn seabed."""
        pixels = next(runpy.run_path(str(SEABED))["seabed_frames"](1))
        image = image_message(pixels, Header(frame_id=uuid4().hex))
        results = []
        self.node.create_subscription(Detection2DArray, "detections", results.append, 10)
        camera = self.node.create_publisher(Image, topic, 1)
        timer = self.node.create_timer(0.5, lambda: camera.publish(image))
        result, *_ = self.wait_for(lambda: [it for it in results if it.header == image.header])
        timer.cancel()
        return {found.results[0].hypothesis.class_id for found in result.detections}

    def parameters(self, *names):
        client = self.node.create_client(GetParameters, "uw_detector/get_parameters")
        self.wait_for(client.service_is_ready)
        reply = client.call_async(GetParameters.Request(names=names))
        self.wait_for(reply.done)
        return reply.result().values

    def close(self):
        if self.process:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGINT)
            self.process.wait(PATIENCE)
        self.node.destroy_node()
        self.context.try_shutdown()


@pytest.fixture
def vehicle(tmp_path):
    # On loopback and in a domain of its own, so that no real camera or vehicle takes part.
    private = private_environment() | {"ROS_DOMAIN_ID": "97", "ROS_LOG_DIR": str(tmp_path)}
    with patch.dict(os.environ, private, clear=True), closing(Vehicle(tmp_path)) as vehicle:
        yield vehicle


def test_finds_urchins_restarts_after_a_crash_and_stops_cleanly(vehicle):
    vehicle.launch("model:=bse")
    assert "echinus" in vehicle.detect("/camera/image_raw")

    os.kill(int(re.search(r"started with pid \[(\d+)\]", vehicle.log.read_text())[1]), 9)
    assert "echinus" in vehicle.detect("/camera/image_raw")

    os.killpg(vehicle.process.pid, signal.SIGINT)
    assert vehicle.process.wait(PATIENCE) == 0
    assert "Traceback" not in vehicle.log.read_text()


@pytest.mark.parametrize("key", ["/**", "{namespace}/uw_detector", "/**/uw_detector"])
def test_an_argument_beats_the_params_file_only_when_it_is_given(vehicle, tmp_path, key):
    (tmp_path / "mine.yaml").write_text(
        f"{key.format(namespace=vehicle.namespace)}:\n"
        "  ros__parameters: {input_size: 320, device: cpu, score_threshold: 0.9}\n"
    )
    vehicle.launch("params_file:=mine.yaml", "score_threshold:=0.125", "image_topic:=down/image")
    assert vehicle.detect("down/image")
    size, device, threshold = vehicle.parameters("input_size", "device", "score_threshold")
    assert (size.integer_value, device.string_value, threshold.double_value) == (320, "cpu", 0.125)


@pytest.mark.parametrize("classes", ["urchin", "[urchin, sea star]"])
def test_every_parameter_is_an_argument(vehicle, classes):
    shown = subprocess.check_output(["ros2", "launch", "uw_detector", "detect.launch.py", "-s"])
    assert [name for name in DECLARATIONS if f"'{name}'".encode() not in shown] == []
    vehicle.launch(f"classes:={classes}", "max_rate:=2", "reduce_jpeg:=false")
    assert vehicle.detect("/camera/image_raw") <= {"echinus", "starfish"}
    chosen, rate, reduced = vehicle.parameters("classes", "max_rate", "reduce_jpeg")
    assert (chosen.string_value, rate.double_value, reduced.bool_value) == (classes, 2, False)


def test_a_preset_is_found_by_name(vehicle):
    vehicle.launch("params_file:=arm", "model:=bse", "use_sim_time:=true")
    vehicle.detect("/camera/image_raw")
    device, simulated = vehicle.parameters("device", "use_sim_time")
    assert (device.string_value, simulated.bool_value) == ("cpu", True)


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("model:=nessie", "unknown model 'nessie'"),
        ("input_size:=7", "input_size must be"),
        ("input_size:=large", "input_size must be"),
        ("params_file:=absent.yaml", "absent.yaml is neither a file nor a preset"),
    ],
)
def test_a_bad_argument_fails_the_launch_and_is_named(vehicle, argument, cause):
    vehicle.launch(argument)
    assert vehicle.process.wait(PATIENCE) != 0
    assert cause in vehicle.log.read_text()
    assert "Traceback" not in vehicle.log.read_text()


def test_a_detector_that_cannot_start_leaves_the_vehicles_other_processes_running(
    vehicle, tmp_path
):
    (tmp_path / "vehicle.launch.xml").write_text(
        """<launch>
          <include file="$(find-pkg-share uw_detector)/launch/detect.launch.py"/>
          <executable cmd="sh -c 'until test -e go; do sleep 0.1; done; touch ran; sleep 600'"/>
        </launch>"""
    )
    vehicle.launch("model:=nessie", file=["vehicle.launch.xml"])
    vehicle.wait_for(lambda: "process has died" in vehicle.log.read_text())
    (tmp_path / "go").touch()
    assert vehicle.wait_for((tmp_path / "ran").exists)
