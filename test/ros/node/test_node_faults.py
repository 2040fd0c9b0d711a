"""Skip, count, log with throttling, carry on."""

import struct
import threading
from array import array

import pytest
from blob_model import blob_image
from camera_frames import encoded

pytest.importorskip("rclpy")

from rig import DEADLINE, FOUND, SQUARES, boxes, compressed, frame, settle, wait_for
from sensor_msgs.msg import CompressedImage

from uw_detector.ros.node import lifecycle, log
from uw_detector.ros.node.diagnostics import ERROR, OK, WARN

JPEG = encoded(blob_image(SQUARES), ".jpg")


def altered(**fields):
    message = frame()
    for name, value in fields.items():
        setattr(message, name, value)
    return message


def send_broken(node, camera, messages):
    for count, message in enumerate(messages, 1):
        camera.send(message)
        wait_for(lambda count=count: node.cameras[0].statistics.summary()["frames_bad"] == count)


def test_broken_raw_frames(rig, monkeypatch):
    node, camera, logged = rig.start(camera_timeout=60), rig.camera(), []
    monkeypatch.setattr(log, "PERIOD", 10 * DEADLINE)
    monkeypatch.setattr(node.get_logger(), "warning", logged.append)
    camera.detect()
    broken = [
        altered(data=array("B", bytes(10))),
        altered(width=2**32 - 1, height=2**32 - 1),
        altered(height=0),
        altered(step=1),
        altered(encoding="32FC1"),
    ]
    send_broken(node, camera, broken)
    assert boxes(camera.detect()) == FOUND
    rig.status(level=WARN, saying="'32FC1' is not supported", frames_bad=5)
    assert len([line for line in logged if "cannot be decoded" in line]) == 1


def test_broken_compressed_frames(rig):
    node, camera = rig.start(camera_timeout=60), rig.camera(kind=CompressedImage)
    camera.detect(compressed(JPEG))
    huge = JPEG.replace(struct.pack(">HH", 384, 640), struct.pack(">HH", 60000, 60000))
    broken = [
        compressed(JPEG[: len(JPEG) // 2]),
        compressed(huge),
        compressed(b""),
        compressed(JPEG, "zstd"),
        compressed(JPEG, "16UC1; compressedDepth"),
    ]
    send_broken(node, camera, broken)
    assert boxes(camera.detect(compressed(JPEG))) == FOUND
    assert not set(camera.answered()) & {message.header.stamp.nanosec for message in broken}
    rig.status(saying="compressedDepth is not an image file", frames_bad=5)


def test_a_backend_that_throws(rig):
    node, camera = rig.start(camera_timeout=60), rig.camera()
    backend = node.snapshot.detector.backend

    class Broken:
        name, device, precision = backend.name, backend.device, backend.precision

        def __call__(self, tensor):
            raise RuntimeError("out of memory\nand a page of detail")

    node.snapshot.detector.backend = Broken()
    wait_for(lambda: node.cameras[0].statistics.recent("failed"), lambda: camera.send(frame()))
    status, _ = rig.status(level=ERROR, saying="failed in the detector")
    assert status.message.endswith("out of memory")
    assert not camera.results
    node.snapshot.detector.backend = backend
    assert boxes(camera.detect()) == FOUND


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_dead_worker_shows_and_is_replaced(rig):
    node, camera = rig.start(), rig.camera()

    def die():
        raise SystemExit

    node.worker.offer("test", die)
    rig.status("detector", ERROR, "the worker died")
    assert boxes(camera.detect()) == FOUND


def hang(rig, node, camera):
    """Holds the backend in its next frame, until the event that is returned is set."""
    settle(camera)
    detector, entered, freed = node.snapshot.detector, threading.Event(), threading.Event()
    backend = detector.backend

    class Hung:
        name, device, precision = backend.name, backend.device, backend.precision

        def __call__(self, tensor):
            entered.set()
            freed.wait(2 * DEADLINE)
            return backend(tensor)

    rig.callback(freed.set)
    detector.backend = Hung()
    camera.send(frame())
    wait_for(entered.is_set)
    return freed


def test_with_a_hung_backend_services_answer_and_configuring_again_frees_the_node(rig, monkeypatch):
    monkeypatch.setattr(lifecycle, "WARM_UP_SECONDS", 0.1)
    node, camera = rig.start(), rig.camera()
    hang(rig, node, camera)
    rig.status("detector", ERROR, "stuck on one frame")
    assert rig.set(input_size=320).successful
    assert rig.set(input_size=640).successful
    assert (rig.state(), rig.get("input_size")) == ("active", 640)
    for label in ("deactivate", "cleanup", "configure", "activate"):
        assert rig.transition(label=label)
    assert boxes(camera.detect()) == FOUND
    rig.status("detector", OK)


def test_an_abandoned_frame_publishes_nothing_when_it_ends(rig):
    node, camera = rig.start(), rig.camera()
    freed, abandoned = hang(rig, node, camera), node.worker
    assert rig.transition(label="deactivate")
    freed.set()
    abandoned.join()
    assert rig.transition(label="activate")
    empty = camera.detect(frame([]))  # results come in order, so a stale one would be here by now
    assert [boxes(result) for result in camera.results] == [boxes(empty)] * len(camera.results)
