"""The annotated image, statistics and the detect service."""

from array import array

import numpy as np
import pytest
from blob_model import blob_image
from camera_frames import encoded

pytest.importorskip("rclpy")

from rig import FOUND, SQUARES, boxes, compressed, frame, wait_for
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from uw_detector.imaging.drawing import class_colour
from uw_detector.messages import read_picture
from uw_detector.ros.images import image_message
from uw_detector.ros.node import annotation, own_messages

needs_our_messages = pytest.mark.skipif(
    not own_messages.Detect, reason="uw_detector_msgs is not built"
)


def test_the_annotated_image_is_drawn_only_for_a_listener(rig, monkeypatch):
    drawn, draw = [], annotation.draw
    monkeypatch.setattr(annotation, "draw", lambda *given: drawn.append(1) or draw(*given))
    rig.start()
    camera = rig.camera()
    camera.detect()
    camera.detect()
    assert not drawn
    pictures = rig.listen(Image, "annotated_image")
    wait_for(lambda: pictures, camera.detect)
    image = read_picture(pictures[0]).image
    assert image.shape == (384, 640, 3)
    assert tuple(image[112, 64]) == class_colour(1)
    wait_for(lambda: pictures[0].header in [result.header for result in camera.results])


@pytest.mark.parametrize(("size", "scale"), [(0, 3), (640, 1), (4000, 3)])
def test_the_annotated_jpeg_of_a_reduced_frame_has_the_chosen_size(rig, size, scale):
    rig.start(annotated_size=size, jpeg_quality=95)
    camera = rig.camera(kind=CompressedImage)
    pictures = rig.listen(CompressedImage, "annotated_image/compressed")
    message = compressed(encoded(blob_image(SQUARES, height=360, scale=3), ".jpg"))
    wait_for(lambda: pictures, lambda: camera.detect(message))
    image = read_picture(pictures[0]).image
    assert image.shape == (360 * scale, 640 * scale, 3)
    assert np.allclose(image[112 * scale, 64 * scale], class_colour(1), atol=70)


def test_pixels_reach_rclpy_in_the_one_type_that_it_does_not_check_byte_by_byte(monkeypatch):
    assigned, image = [], blob_image(SQUARES)[::-1, 5:]
    monkeypatch.setattr(Image, "data", Image.data.setter(lambda _, value: assigned.append(value)))
    image_message(image, Header())
    assert assigned[-1] == array("B", image.tobytes())


@needs_our_messages
def test_statistics_count_frames_and_time_each_stage(rig):
    rig.start()
    camera, reports = rig.camera(), rig.listen(own_messages.Statistics, "statistics")
    wait_for(lambda: reports and reports[-1].frames_processed >= 3, camera.detect)
    report = reports[-1]
    stages = ("wait", "decode", "preprocess", "inference", "postprocess", "publish")
    times = [getattr(report, f"{stage}_ms") for stage in stages]
    assert min(times) > 0
    assert sum(times) <= report.result_age_ms <= report.max_result_age_ms
    assert report.input_rate > 0 < report.output_rate
    assert report.image_topic == f"{rig.namespace}/image"


@needs_our_messages
def test_the_service_detects_in_one_image_or_says_why_not(rig):
    rig.start()
    image, jpeg = frame(), compressed(encoded(blob_image(SQUARES), ".jpg"))
    image.header.frame_id = jpeg.header.frame_id = "still"
    for request in ({"image": image}, {"compressed_image": jpeg}):
        reply = rig.call(own_messages.Detect, "detect", **request)
        assert (reply.success, boxes(reply.detections)) == (True, FOUND)
        assert reply.detections.header.frame_id == "still"
    for request, cause in [
        ({}, "either image or compressed_image"),
        ({"image": image, "compressed_image": jpeg}, "either image or compressed_image"),
        ({"compressed_image": compressed(jpeg.data[:900])}, "cut short"),
    ]:
        reply = rig.call(own_messages.Detect, "detect", **request)
        assert not reply.success
        assert cause in reply.message
    assert rig.transition(label="deactivate")
    assert rig.call(own_messages.Detect, "detect", image=image).message == "the node is not active"
