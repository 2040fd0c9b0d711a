"""Tracks, counts and positions from a real node, and the example that steers by them."""

import runpy
import time
from array import array
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

import rendered_seabed as seabed
from geometry_msgs.msg import Twist
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from rig import frame, wait_for
from sensor_msgs import msg as sensor
from std_msgs.msg import Header
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import Marker, MarkerArray

from uw_detector.messages import read_stamp, write_stamp
from uw_detector.ros import qos
from uw_detector.ros.images import image_message
from uw_detector.ros.node import own_messages
from uw_detector.ros.node.diagnostics import OK, WARN

EXAMPLE = Path(__file__).parents[3] / "examples" / "approach_urchin.py"
SECOND = 10**9
URCHIN = [(1, 64, 96)]  # 0.48 m left and 0.16 m up, at 1 m
needs_tracking = pytest.mark.skipif(not find_spec("scipy"), reason="needs the tracking extra")


class Vehicle:
    """A calibrated camera, and an altimeter or a depth camera, on a clock of their own."""

    def __init__(self, rig, kind=sensor.Range, topic="range", prefix=""):
        self.now, self.camera = 1000 * SECOND, rig.camera(f"{prefix}image")
        self.results = rig.listen(Detection3DArray, f"{prefix}detections_3d")
        self._info = rig.probe.create_publisher(
            sensor.CameraInfo, f"{prefix}camera_info", qos.LATCHED
        )
        info = seabed.camera_info(seabed.VIEW, seabed.FOCAL, types=sensor)
        info.header.frame_id = "optical"
        self._info.publish(info)
        self._sensor = rig.probe.create_publisher(kind, prefix + topic, qos_profile_sensor_data)

    def send(self, reading, squares=URCHIN, lag=0, stamped=True):
        self.now += 10 * SECOND
        image = frame(squares)
        write_stamp(image.header, self.now * stamped)
        write_stamp(reading.header, (self.now - lag) * stamped)
        messages = [(self._sensor, reading), (self.camera.publisher, image)]
        # A depth image comes after its frame.
        for publisher, message in messages[:: -1 if isinstance(reading, sensor.Image) else 1]:
            publisher.publish(message)
            time.sleep(0.03)

    def locate(self, reading, **options):
        self.results.clear()
        return wait_for(
            lambda: next((it for it in self.results if it.detections), None),
            lambda: self.send(reading, **options),
        )


def altitude(metres=1.0):
    return seabed.range_message(metres, sensor)


def centre(detection):
    point = detection.bbox.center.position
    return point.x, point.y, point.z


def ids(message):
    return {it.results[0].hypothesis.class_id: it.id for it in message.detections}


def test_while_off_nothing_is_imported_subscribed_or_published(rig):
    banned = "scipy", "uw_detector.scene", "shapely", "av"
    rig.launch(prelude=f"import sys; sys.modules.update(dict.fromkeys({banned}))")
    camera = rig.camera()
    assert ids(camera.detect()) == {"echinus": "", "scallop": ""}
    topics = {name.rpartition("/")[2] for name, _ in rig.probe.get_topic_names_and_types()}
    assert topics.isdisjoint(
        {"camera_info", "range", "depth", "detections_3d", "markers", "counts"}
    )
    assert not rig.set(tracking=True).successful
    assert "needs camera_tilt" in rig.set(position="range").reason
    assert len(camera.detect().detections) == 2


def test_a_missing_extra_is_named_at_start(rig):
    node = rig.launch(prelude="import sys; sys.modules['scipy'] = None", tracking=True)
    assert node.wait(60) == 1
    assert "install the extra [tracking]" in rig.log()


@needs_tracking
def test_ids_counts_and_reset(rig):
    if not own_messages.Counts:
        pytest.skip("needs uw_detector_msgs")
    rig.start()
    camera, counts = rig.camera(), rig.listen(own_messages.Counts, "counts", qos.LATCHED)
    assert rig.set(tracking=True).successful
    wait_for(lambda: counts)
    seen = {"scallop": set(), "starfish": set()}
    for _, image, _ in seabed.dive():
        for name, track in ids(camera.detect(image_message(image, Header()))).items():
            seen.get(name, set()).add(track)
    assert [len(tracks - {""}) for tracks in seen.values()] == [1, 1]
    wait_for(lambda: list(counts[-1].counts) == [0, 3, 1, 1])
    assert counts[-1].class_names == ["holothurian", "echinus", "scallop", "starfish"]
    assert list(rig.call(own_messages.ResetCounts, "reset_counts").counts.counts) == [0, 3, 1, 1]
    wait_for(lambda: list(counts[-1].counts) == [0, 0, 0, 0])


@needs_tracking
def test_tracks_age_when_the_stamps_are_zero(rig):
    rig.start(tracking=True, track_memory=0.1)
    camera = rig.camera()

    def tracks():
        return {ids(it)["echinus"] for it in camera.results}

    wait_for(lambda: len(tracks()) > 1, lambda: camera.publisher.publish(frame()), pause=0.2)


def test_position_by_range_and_none_without_a_fresh_one(rig):
    rig.start(position="range", camera_tilt=90, range_offset=0.25)
    vehicle, markers = Vehicle(rig), rig.listen(MarkerArray, "markers")
    result = vehicle.locate(altitude(0.75))
    (urchin,) = result.detections
    assert result.header.frame_id == "optical"
    assert centre(urchin) == pytest.approx((-0.48, -0.16, 1.0))
    assert urchin.results[0].pose.pose == urchin.bbox.center
    assert (urchin.bbox.size.x, urchin.bbox.size.y) == pytest.approx((0.064, 0.064))
    assert urchin.bbox.center.orientation.x == pytest.approx(1)  # up faces the camera
    assert 0.02 < urchin.results[0].pose.covariance[14] ** 0.5 < 0.06
    shown = wait_for(
        lambda: next((it.markers for it in markers if len(it.markers) > 1), None),
        lambda: vehicle.send(altitude(0.75)),
    )
    assert [it.action for it in shown] == [Marker.DELETEALL, Marker.ADD, Marker.ADD]
    assert (shown[1].pose, shown[2].text) == (urchin.bbox.center, "echinus")

    for reading, lag, cause in ((altitude(), SECOND, "away from"), (altitude(np.inf), 0, "limits")):
        start = vehicle.now
        for _ in range(3):
            vehicle.send(reading, lag=lag)
        rig.status(level=WARN, saying=cause)
        late = [it for it in vehicle.results if read_stamp(it.header) > start]
        assert late
        assert not any(it.detections for it in late)
    assert centre(vehicle.locate(altitude(1.75), stamped=False).detections[0])[2] > 1.5
    assert rig.set(position="none").successful
    wait_for(lambda: not rig.probe.count_subscribers(f"{rig.namespace}/range"))
    vehicle.camera.detect()
    rig.status(level=OK)


def test_position_by_a_depth_image_that_comes_after_its_frame(rig):
    rig.start(position="depth", cameras="down")
    millimetres = np.full((96, 160), 2000, "<u2")
    millimetres[::2, ::2] = 0
    depth = sensor.Image(height=96, width=160, step=320, encoding="16UC1")
    depth.data = array("B", millimetres.tobytes())
    (urchin,) = Vehicle(rig, sensor.Image, "depth", "down/").locate(depth).detections
    assert centre(urchin) == pytest.approx((-0.96, -0.32, 2.0))
    assert urchin.bbox.size.x == pytest.approx(0.128)


def test_the_example_steers_to_the_nearest_urchin_and_stops_when_detections_end(rig):
    rig.start(position="range", camera_tilt=45)
    example = runpy.run_path(str(EXAMPLE))["ApproachUrchin"]
    options = {
        "namespace": rig.namespace,
        "parameter_overrides": [Parameter("camera_tilt", value=45.0)],
    }
    rig.spin(lambda context: example(context=context, **options))
    vehicle, commands = Vehicle(rig), rig.listen(Twist, "cmd_vel")

    def steers(turn, squares):
        commands.clear()
        wait_for(
            lambda: any(it.linear.x > 0 and it.angular.z * turn > 0 for it in list(commands)),
            lambda: vehicle.send(altitude(), squares, stamped=False),
        )

    far_left, near_right, nearer_scallop = (1, 160, 32), (1, 448, 224), (2, 256, 320)
    steers(-1, [far_left, near_right, nearer_scallop])
    steers(+1, [far_left])
    wait_for(lambda: commands[-1] == Twist())
