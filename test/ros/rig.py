"""A detector node under test, and the rest of a vehicle around it."""

import subprocess
import sys
import threading
import time
import uuid
from array import array
from contextlib import ExitStack, suppress
from itertools import count

import rclpy
from blob_model import blob_image
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.exceptions import InvalidHandle
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from uw_detector.messages import read_stamp, write_stamp
from uw_detector.ros.images import image_message
from uw_detector.ros.node.lifecycle import DetectorNode

DEADLINE = 40  # seconds; only a failing test waits this long
SQUARES = [(1, 64, 96), (2, 320, 192)]
FOUND = {("echinus", 64, 96, 96, 128), ("scallop", 320, 192, 352, 224)}


def wait_for(condition, action=None, pause=0.02):
    """The condition's first true value. `action` is repeated until then."""
    end = time.monotonic() + DEADLINE
    while not (value := condition()):
        assert time.monotonic() < end, "timed out"
        if action:
            action()
        time.sleep(pause)
    return value


def frame(squares=SQUARES, **size):
    return image_message(blob_image(squares, **size), Header())


def compressed(data, format="jpeg"):
    return CompressedImage(format=format, data=array("B", bytes(data)))


def boxes(message):
    """A Detection2DArray as a set of (class, x1, y1, x2, y2)."""
    rows = set()
    for detection in message.detections:
        centre, box = detection.bbox.center.position, detection.bbox
        x, y = box.size_x / 2, box.size_y / 2
        corners = centre.x - x, centre.y - y, centre.x + x, centre.y + y
        rows.add((detection.results[0].hypothesis.class_id, *map(round, corners)))
    return rows


def settle(*cameras):
    """Waits until every frame that was sent has had its turn."""
    for camera in cameras:
        camera.detect()
        stamp = camera.send(frame([], height=32, width=32))
        wait_for(lambda camera=camera, stamp=stamp: stamp in camera.answered())
        camera.results.clear()


class Camera:
    stamps = count(1)

    def __init__(self, rig, topic, kind, reliable, detections):
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        profile = QoSProfile(depth=10, reliability=policy)
        self._rig = rig
        self.publisher = rig.probe.create_publisher(kind, topic, profile)
        self.results = rig.listen(Detection2DArray, detections)

    def send(self, message):
        """Publishes with a new stamp, which it returns."""
        stamp = next(self.stamps)
        write_stamp(message.header, stamp)
        self.publisher.publish(message)
        return stamp

    def answered(self):
        return [read_stamp(result.header) for result in self.results]

    def detect(self, message=None):
        """The node's answer to a frame, which is repeated until discovery lets one through."""
        message, sent = message or frame(), []

        def answer():
            return next((it for it in self.results if read_stamp(it.header) in sent), None)

        return wait_for(answer, lambda: sent.append(self.send(message)), pause=0.05)

    def close(self):
        self._rig.probe.destroy_publisher(self.publisher)


class Rig(ExitStack):
    def __init__(self, model, folder):
        super().__init__()
        self.model, self._log = model, folder / "node.log"
        self.namespace = f"/test_{uuid.uuid4().hex[:8]}"
        self.probe = self.spin(
            lambda context: rclpy.create_node("probe", namespace=self.namespace, context=context)
        )
        self._diagnostics = self.listen(DiagnosticArray, "/diagnostics")
        self._clients = {}

    def start(self, **parameters):
        """A node in this process, with a DDS participant of its own, so a test can reach in."""
        values = {"model": str(self.model), "threads": 1, **parameters}
        overrides = [Parameter(name, value=value) for name, value in values.items()]

        def make(context):
            options = {"namespace": self.namespace, "parameter_overrides": overrides}
            node = DetectorNode(context=context, **options)
            assert not node.settings.autostart or node.start()
            return node

        return self.spin(make)

    def launch(self, *arguments, prelude="", **parameters):
        """A node in another process, as users run it. `prelude` is Python to run first."""
        code = f"import runpy\n{prelude}\nrunpy.run_module('uw_detector.ros', run_name='__main__')"
        command = [sys.executable, "-c", code, "--ros-args", "-r", f"__ns:={self.namespace}"]
        for name, value in {"model": self.model, "threads": 1, **parameters}.items():
            command += ["-p", f"{name}:={value}"]
        with self._log.open("w") as log:
            process = subprocess.Popen([*command, *arguments], stdout=log, stderr=log)
        self.callback(process.wait, DEADLINE)
        self.callback(process.terminate)
        return process

    def log(self):
        """What the launched node has printed."""
        return self._log.read_text()

    def camera(self, topic="image", kind=Image, reliable=True, detections="detections"):
        return Camera(self, topic, kind, reliable, detections)

    def listen(self, kind, topic, profile=100):
        """A list that fills with the topic's messages."""
        messages = []
        self.probe.create_subscription(kind, topic, messages.append, profile)
        return messages

    def status(self, part="camera", level=None, saying="", **counts):
        """Waits for a new entry in /diagnostics that matches. Returns it and its values."""
        self._diagnostics.clear()

        def match():
            for status in (s for message in list(self._diagnostics) for s in message.status):
                values = {item.key: float(item.value) for item in status.values}
                if (
                    status.name == f"{self.namespace[1:]}/uw_detector: {part}"
                    and level in (None, status.level)
                    and saying in status.message
                    and counts.items() <= values.items()
                ):
                    return status, values
            return None

        return wait_for(match)

    def ask(self, kind, service, **fields):
        """Calls a service, and returns the future."""
        if service not in self._clients:
            self._clients[service] = self.probe.create_client(kind, service)
            wait_for(self._clients[service].service_is_ready)
        return self._clients[service].call_async(kind.Request(**fields))

    def call(self, kind, service, **fields):
        future = self.ask(kind, service, **fields)
        wait_for(future.done, pause=0.005)
        return future.result()

    def set(self, **parameter):
        messages = [Parameter(k, value=v).to_parameter_msg() for k, v in parameter.items()]
        (result,) = self.call(
            SetParameters, "uw_detector/set_parameters", parameters=messages
        ).results
        return result

    def get(self, name):
        (value,) = self.call(GetParameters, "uw_detector/get_parameters", names=[name]).values
        return parameter_value_to_python(value)

    def transition(self, **transition):
        request = ChangeState.Request().transition
        for name, value in transition.items():
            setattr(request, name, value)
        return self.call(ChangeState, "uw_detector/change_state", transition=request).success

    def state(self):
        return self.call(GetState, "uw_detector/get_state").current_state.label

    def spin(self, make_node):
        context = rclpy.Context()
        context.init(args=[], initialize_logging=False)
        self.callback(context.try_shutdown)
        node = make_node(context)
        self.callback(node.destroy_node)
        executor = SingleThreadedExecutor(context=context)
        executor.add_node(node)
        stopped = threading.Event()

        def spin():
            while not stopped.is_set():
                with suppress(InvalidHandle):  # a test may destroy what the executor waits on
                    executor.spin_once(timeout_sec=0.1)

        thread = threading.Thread(target=spin, daemon=True)
        thread.start()
        self.callback(executor.shutdown)
        self.callback(thread.join)
        self.callback(executor.wake)
        self.callback(stopped.set)
        return node
