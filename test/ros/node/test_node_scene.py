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
from geometry_msgs import msg as geometry
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import deserialize_message
from rig import frame, wait_for
from sensor_msgs import msg as sensor
from std_msgs.msg import Header
from tf2_msgs import msg as tf2
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import Marker, MarkerArray

from uw_detector.messages import read_stamp, write_stamp
from uw_detector.ros import qos
from uw_detector.ros.images import image_message
from uw_detector.ros.node import own_messages
from uw_detector.ros.node.diagnostics import OK, WARN
from uw_detector.ros.node.position_messages import blank_detection

EXAMPLE = Path(__file__).parents[3] / "examples" / "approach_urchin.py"
SECOND = 10**9
URCHIN = [(1, 64, 96)]  # 0.48 m left and 0.16 m up, at 1 m
needs_tracking = pytest.mark.skipif(not find_spec("scipy"), reason="needs the tracking extra")


class Vehicle:
    """A calibrated camera, and an altimeter or a depth camera, on a clock of their own."""

    def __init__(self, rig, kind=sensor.Range, topic="range", prefix="", info_topic="camera_info"):
        self.now, self.camera = 1000 * SECOND, rig.camera(f"{prefix}image")
        self.results = rig.listen(Detection3DArray, f"{prefix}detections_3d")
        self._info = rig.probe.create_publisher(sensor.CameraInfo, prefix + info_topic, qos.LATCHED)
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


class Navigated(Vehicle):
    """With a tree of transforms. Each test has other stamps, since /tf is in no namespace."""

    def __init__(self, rig, **options):
        super().__init__(rig, **options)
        self._tf = rig.probe.create_publisher(tf2.TFMessage, "/tf", 100)
        mounts = rig.probe.create_publisher(tf2.TFMessage, "/tf_static", qos.LATCHED)
        mounts.publish(seabed.transforms(seabed.MOUNTS, types=(tf2, geometry)))
        self.lists = rig.listen(Detection3DArray, "animals", qos.LATCHED)
        wait_for(lambda: self.look(frame([]), 0.0, patience=0.5) and not self.problem(rig))

    def problem(self, rig):
        return rig.status()[0].level != OK

    def look(self, image, forward, pose=True, patience=40):
        """The pose comes after the frame's detections, which must not have waited for it."""
        self.now += SECOND // 10
        echo = seabed.range_message(0.75, sensor, "ping")
        for message in (echo, image):
            write_stamp(message.header, self.now)
        self._sensor.publish(echo)
        self.camera.publisher.publish(image)
        end = time.monotonic() + patience
        wait_for(lambda: self.now in self.camera.answered() or time.monotonic() > end, pause=0.005)
        if pose:
            self._tf.publish(
                seabed.transforms(seabed.vehicle_at(forward), self.now, (tf2, geometry))
            )
        wait_for(lambda: self.result() or time.monotonic() > end, pause=0.005)
        return self.result()

    def result(self):
        return next((it for it in self.results if read_stamp(it.header) == self.now), None)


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
        {"camera_info", "range", "depth", "detections_3d", "markers", "counts", "animals"}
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
def test_out_and_back_through_clock_steps_gives_each_animal_once_on_the_map(rig):
    rig.start(position="range", target_frame="map", transform_timeout=10)
    vehicle = Navigated(rig, info_topic="image/camera_info")
    markers, numbers = rig.listen(MarkerArray, "markers"), set()
    for step, (_, image, forward) in enumerate(seabed.dive(back=True)):
        vehicle.now += {5: -100, 12: 3600, 30: -5}.get(step, 0) * SECOND
        result = vehicle.look(image_message(image, Header()), forward)
        numbers |= {it.id for it in result.detections}
    assert result.header.frame_id == "map"
    animals = wait_for(lambda: len(vehicle.lists[-1].detections) == 5 and vehicle.lists[-1])
    assert {it.id for it in animals.detections} == numbers
    expected = sorted((*seabed.place_of(it), -10) for it in seabed.ANIMALS)
    got = sorted(tuple(np.round(centre(it), 3)) for it in animals.detections)
    np.testing.assert_allclose(got, expected, atol=0.005)
    assert animals.detections[0].bbox.size.x == pytest.approx(0.064, rel=0.02)
    wait_for(lambda: {str(it.id) for one in list(markers) for it in one.markers} == numbers)
    if own_messages.Counts:
        counts = rig.listen(own_messages.Counts, "counts", qos.LATCHED)
        wait_for(lambda: counts and list(counts[-1].counts) == [0, 3, 1, 1])
        rig.call(own_messages.ResetCounts, "reset_counts")
        for _, image, forward in seabed.dive():
            vehicle.look(image_message(image, Header()), forward)
        assert list(counts[-1].counts) == [0, 0, 0, 0]


@needs_tracking
def test_a_list_that_is_sent_seldom_misses_no_change(rig, monkeypatch):
    monkeypatch.setattr("uw_detector.ros.node.map_messages.BYTES_A_SECOND", 1000)
    rig.start(position="range", target_frame="map", transform_timeout=10)
    vehicle = Navigated(rig)
    for _, image, forward in seabed.dive():
        vehicle.look(image_message(image, Header()), forward)
    animals = wait_for(lambda: len(vehicle.lists[-1].detections) == 5 and vehicle.lists[-1])
    expected = sorted((*seabed.place_of(it), -10) for it in seabed.ANIMALS)
    got = sorted(tuple(np.round(centre(it), 3)) for it in animals.detections)
    np.testing.assert_allclose(got, expected, atol=0.005)


@needs_tracking
def test_a_late_transform_gives_no_position_and_says_why(rig):
    rig.start(position="range", target_frame="map", transform_timeout=0.3, camera_timeout=60)
    vehicle = Navigated(rig)
    assert not vehicle.look(frame(URCHIN), 0.0, pose=False).detections
    assert vehicle.camera.results[-1].detections
    assert "older than the frame" in rig.status(level=WARN)[0].message


@needs_tracking
@pytest.mark.parametrize("frame_id", ["m", "map", "odom", "robot/odom"])
def test_the_list_is_serialised_as_rclpy_would(frame_id):
    from uw_detector.ros.node.map_messages import _serialised, joined

    array = Detection3DArray(header=Header(frame_id=frame_id))
    for number in range(14):
        array.detections.append(it := blank_detection())
        it.id, it.results[0].hypothesis.class_id = str(3**number), "é" * (number % 5)
        it.header, it.bbox.size.x = array.header, float(number)
    data = joined(array.header, [_serialised(it) for it in array.detections])
    assert deserialize_message(data, Detection3DArray) == array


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


@needs_tracking
def test_the_example_steers_to_the_nearest_urchin_and_stops_when_detections_end(rig):
    rig.start(position="range", target_frame="map")
    example = runpy.run_path(str(EXAMPLE))["ApproachUrchin"]
    rig.spin(lambda context: example(context=context, namespace=rig.namespace))
    vehicle, commands = Navigated(rig), rig.listen(Twist, "cmd_vel")
    odometry, report = rig.probe.create_publisher(Odometry, "odom", 1), Odometry()
    report.header.frame_id, pose = "map", report.pose.pose
    left, right, nearer_scallop = (1, 64, 96), (1, 544, 96), (2, 320, 320)

    def step():
        odometry.publish(report)
        vehicle.look(frame([left, right, nearer_scallop]), 0.0)

    for turn in (-1, 1):
        seabed.set_pose(pose.position, pose.orientation, (-1, 0.4 * turn, 0))
        commands.clear()
        wait_for(
            lambda t=turn: any(it.linear.x > 0 < it.angular.z * t < 0.1 for it in list(commands)),
            step,
        )
    wait_for(lambda: commands[-1] == Twist(), lambda: odometry.publish(report))
