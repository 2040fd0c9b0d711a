"""Cameras that send H.264 or H.265: as a stream, or on a topic."""

import socket
import threading
from itertools import count
from urllib.parse import quote

import pytest
from blob_model import blob_image
from packet_messages import message_type, packet_message
from senders import PASSWORD, encoded, free_port, relay, rtp_sender, rtsp_server, write_clip

pytest.importorskip("rclpy")

from rcl_interfaces.msg import Log, ParameterEvent
from rig import DEADLINE, FOUND, SQUARES, boxes, compressed, frame, wait_for
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, Range
from vision_msgs.msg import Detection2DArray, Detection3DArray
from visualization_msgs.msg import ImageMarker

from uw_detector.messages import PACKET_TYPES, read_stamp
from uw_detector.ros.images import jpeg_message
from uw_detector.ros.node.calibration import read_calibration
from uw_detector.ros.node.diagnostics import ERROR

FOXGLOVE, FFMPEG = PACKET_TYPES
IMAGE = blob_image(SQUARES)
CALIBRATION = """
image_width: 640
image_height: 384
camera_matrix: {rows: 3, cols: 3, data: [500, 0, 319.5, 0, 500, 191.5, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [0, 0, 1e-09, 0, 0]}
rectification_matrix: {rows: 3, cols: 3, data: [1, 0, 0, 0, 1, 0, 0, 0, 1]}
projection_matrix: {rows: 3, cols: 4, data: [500, 0, 319.5, 0, 0, 500, 191.5, 0, 0, 0, 1, 0]}
"""


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("clip") / "a.mp4", [IMAGE] * 30)


def test_an_empty_distortion_model_is_the_usual_one(tmp_path):
    (tmp_path / "camera.yaml").write_text(CALIBRATION.replace(" plumb_bob", ""))
    assert read_calibration(str(tmp_path / "camera.yaml")).distortion_model == "plumb_bob"


def found_anew(results):
    results.clear()
    return boxes(wait_for(lambda: results)[-1])


def test_a_stream_gives_positions_and_offers_its_picture(rig, clip, tmp_path):
    (tmp_path / "bow.yaml").write_text(CALIBRATION)
    optics = {"calibration": f"file://{tmp_path}/bow.yaml", "position": "range", "camera_tilt": 90}
    with rtp_sender(clip, port := free_port()):
        rig.start(stream=f"udp://127.0.0.1:{port}", **optics)
        placed = rig.listen(Detection3DArray, "detections_3d")
        pictures = rig.listen(Image, "stream/image_raw")
        infos = rig.listen(CameraInfo, "stream/camera_info")
        altimeter, reading = (
            rig.probe.create_publisher(Range, "range", 1),
            Range(range=2.0, max_range=9.0),
        )
        wait_for(lambda: placed and placed[-1].detections, lambda: altimeter.publish(reading))
        result = next(it for it in placed if it.detections)
        wait_for(
            lambda: (
                {read_stamp(it.header) for it in pictures} & {read_stamp(it.header) for it in infos}
            )
        )
    scallop = next(it for it in result.detections if it.results[0].hypothesis.class_id == "scallop")
    at = scallop.bbox.center.position
    assert (at.x, at.y, at.z) == pytest.approx((0.064, 0.064, 2), abs=0.005)
    assert result.header.frame_id == pictures[0].header.frame_id == "camera_optical_frame"
    assert read_stamp(result.header) > 10**18


def test_a_stream_lives_through_silence_loss_a_restart_and_another_size_and_codec(
    rig, clip, tmp_path
):
    port, numbers = free_port(), count()
    rig.start(cameras=f"bow=udp://127.0.0.1:{port}, down=down/image", camera_timeout=0.3)
    results = rig.listen(Detection2DArray, "bow/detections")
    rig.status("bow", ERROR, f"nothing arrives on udp://127.0.0.1:{port}")
    with (
        relay(port, lambda it: [it] * (next(numbers) % 27 != 26)) as lossy,
        rtp_sender(clip, lossy),
    ):
        rig.status("bow", saying="refers to a frame that was lost")
        assert found_anew(results) == FOUND
    assert boxes(rig.camera("down/image", detections="down/detections").detect()) == FOUND
    larger = write_clip(tmp_path / "b.mp4", [blob_image([(0, 32, 0)], scale=2)] * 10, "hevc")
    with rtp_sender(larger, port):
        wait_for(lambda: boxes(results[-1]) == {("holothurian", 64, 0, 128, 64)})
        for topic in ("stream/image_raw", "annotated_image"):
            picture = wait_for(rig.listen(Image, f"bow/{topic}").copy)[0]
            assert (picture.width, picture.height) == (1280, 768)
    assert results[-1].header.frame_id == "bow_optical_frame"
    for label in ("deactivate", "activate"):
        assert rig.transition(label=label)
    with rtp_sender(clip, port):
        wait_for(lambda: boxes(results[-1]) == FOUND)


def test_rtsp_connects_again_and_its_password_goes_nowhere(rig, clip):
    port = free_port(socket.SOCK_STREAM)
    told = [rig.listen(Log, "/rosout"), rig.listen(ParameterEvent, "/parameter_events")]
    rig.launch(stream=f"rtsp://pilot:{quote(PASSWORD)}@127.0.0.1:{port}/video")
    results = rig.listen(Detection2DArray, "detections")
    for _ in range(2):
        told.append(rig.status(level=ERROR, saying="Connection refused"))
        with rtsp_server(clip, "h264", port):
            assert found_anew(results) == FOUND
    assert rig.get("stream") == f"rtsp://***@127.0.0.1:{port}/video"
    assert "only at start-up" in rig.set(stream="udp://127.0.0.1:5600").reason
    assert PASSWORD[:4] not in f"{told} {rig.log()}"


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"stream": "http://pilot:s3cr@127.0.0.1/a"}, "must be udp://ADDRESS:PORT"),
        ({"cameras": "a=rtsp://pilot:s3cr,s3cr@127.0.0.1/a"}, "cameras must read like"),
        ({"stream": "udp://127.0.0.1:5600", "calibration": "absent.yaml"}, "absent.yaml"),
    ],
)
def test_a_bad_stream_ends_the_start(rig, parameters, cause):
    assert rig.launch(**parameters).wait(DEADLINE) == 1
    assert cause in rig.log()
    assert "s3cr" not in rig.log()


@pytest.mark.parametrize(
    ("topic", "kind", "format", "codec"),
    [
        ("image/foxglove", FOXGLOVE, "h264", "h264"),
        ("image/ffmpeg", FFMPEG, "hevc_nvenc", "hevc"),
        ("image", "sensor_msgs/msg/CompressedImage", "H264", "h264"),
    ],
)
def test_every_packet_of_a_topic_is_decoded_while_the_model_is_busy(
    rig, topic, kind, format, codec
):
    publisher = rig.probe.create_publisher(message_type(kind), topic, 100)
    node, results = rig.start(), rig.listen(Detection2DArray, "detections")
    images = [blob_image([(1, 32 * number, 0)]) for number in range(20)]
    packets = [
        packet_message(kind, format, it, at + 1) for at, it in encoded(images, codec, gop=99)
    ]
    wait_for(lambda: results, lambda: publisher.publish(packets[0]))
    go, timed = threading.Event(), node.snapshot.detector.timed
    rig.callback(go.set)
    node.snapshot.detector.timed = lambda *it: go.wait() and timed(*it)
    for packet in packets[1:]:
        before = node.cameras[0].statistics.summary()["frames_received"]
        publisher.publish(packet)
        wait_for(lambda at=before: node.cameras[0].statistics.summary()["frames_received"] > at)
    go.set()
    wait_for(lambda: read_stamp(results[-1].header) == 20)
    assert (boxes(results[-1]), results[-1].header.frame_id) == (
        {("echinus", 608, 0, 640, 32)},
        "bow",
    )
    assert node.cameras[0].statistics.summary()["frames_dropped"] >= 17


def test_video_without_pyav_names_the_cure(rig):
    rig.launch(prelude="import sys; sys.modules['av'] = None")
    camera = rig.camera(kind=CompressedImage)
    wait_for(lambda: "pip install av" in rig.log(), lambda: camera.send(compressed(b"x", "h264")))


def test_an_idle_raw_topic_does_not_hide_a_compressed_one(rig):
    idle = rig.camera()
    rig.start()
    camera = rig.camera("image/compressed", CompressedImage)
    assert boxes(camera.detect(jpeg_message(IMAGE, frame().header, 95))) == FOUND
    wait_for(lambda: idle.publisher.get_subscription_count() == 0)


def test_the_overlay_has_every_box_and_is_emptied(rig):
    rig.start()
    camera, markers = rig.camera(), rig.listen(ImageMarker, "overlay")
    (marker, *_) = wait_for(lambda: markers, lambda: camera.send(frame(SQUARES[:1])))
    ends = [(point.x, point.y) for point in marker.points]
    assert (marker.type, len(marker.outline_colors)) == (ImageMarker.LINE_LIST, 4)
    assert ends[::2] == [(64, 96), (96, 96), (96, 128), (64, 128)] == ends[-1:] + ends[1:-1:2]
    wait_for(lambda: not markers[-1].points, lambda: camera.send(frame([])))
