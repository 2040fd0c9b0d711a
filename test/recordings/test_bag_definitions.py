"""Each message is read by the definition that its bag carries, and video as video."""

import struct

import numpy as np
import pytest
from blob_model import blob_image
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from sample_bags import GAP, START, image_message, noise
from senders import encoded

from uw_detector import UwDetectorError
from uw_detector.recordings import open_recording
from uw_detector.recordings.bag import Bag
from uw_detector.recordings.bag_types import COMPRESSED_IMAGE, IMAGE, TYPES

RANGE = "sensor_msgs/msg/Range"
FOXGLOVE, FFMPEG = (
    "foxglove_msgs/msg/CompressedVideo",
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket",
)
IMAGES = [blob_image([(1, 32 * (number % 4), 0)], 64, 128) for number in range(30)]
NOETIC = get_typestore(Stores.ROS1_NOETIC)


def write_ros2(path, storage, kind, rows, store):
    with rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage]) as writer:
        connection = writer.add_connection("/topic", kind, typestore=store)
        for number, data in enumerate(rows):
            writer.write(connection, START + number, data)
    return path


def write_mcap(path, kind, encoding, definition, rows):
    with path.open("wb") as file:
        (writer := McapWriter(file)).start()
        schema = writer.register_schema(kind, f"{encoding}msg", definition.encode())
        channel = writer.register_channel("/topic", "ros1" if encoding == "ros1" else "cdr", schema)
        for number, data in enumerate(rows):
            writer.add_message(channel, START + number, data, START + number)
        writer.finish()
    return path


def only_message(path):
    bag = Bag(path)
    (record,) = bag.records(["/topic"])
    return bag.decode(record)


@pytest.fixture
def serialise():
    return pytest.importorskip("rclpy.serialization").serialize_message


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3", "no definition"])
def test_the_altimeter_of_this_ros_release_as_rclpy_wrote_it(tmp_path, serialise, storage):
    from sensor_msgs.msg import Range

    rows = [serialise(Range(range=1.5, max_range=9.0))]
    store = get_typestore(Stores.ROS2_JAZZY if hasattr(Range(), "variance") else Stores.ROS2_HUMBLE)
    if storage == "no definition":
        path = write_mcap(tmp_path / "a.mcap", RANGE, "ros2", "", rows)
    else:
        path = write_ros2(tmp_path / "bag", storage, RANGE, rows, store)
    assert only_message(path).range == 1.5


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_a_type_that_no_release_has_yet(tmp_path, storage):
    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg("float64 added\nstring data", "std_msgs/msg/String"))
    data = store.serialize_cdr(store.types["std_msgs/msg/String"](2.0, "hi"), "std_msgs/msg/String")
    assert (
        only_message(write_ros2(tmp_path / "a", storage, "std_msgs/msg/String", [data], store)).data
        == "hi"
    )


def ros1_image():
    return bytes(
        TYPES.cdr_to_ros1(TYPES.serialize_cdr(image_message(noise(0), START), IMAGE), IMAGE)
    )


def test_ros1_messages_in_mcap(tmp_path):
    definition = NOETIC.generate_msgdef(IMAGE)[0]
    path = write_mcap(tmp_path / "a.mcap", "sensor_msgs/Image", "ros1", definition, [ros1_image()])
    (frame,) = open_recording(path)
    assert np.array_equal(frame.image, noise(0))


def test_what_realsenses_recorder_adds_is_passed_over(tmp_path):
    with rosbag1.Writer(tmp_path / "a.bag") as writer:
        connection = writer.add_connection("/topic", IMAGE, typestore=NOETIC)
        writer.write(connection, START, ros1_image() + struct.pack("<f", 0))
    (frame,) = open_recording(tmp_path / "a.bag")
    assert (frame.stamp, frame.image.tolist()) == (START, noise(0).tolist())


def test_a_ros1_calibration_has_ros2s_field_names(tmp_path):
    kind, matrix = "sensor_msgs/msg/CameraInfo", struct.pack("<9d", *range(9))
    data = bytes(16 + 8 + 4 + 4) + matrix + bytes(8 * 21 + 8 + 17)
    definition = NOETIC.generate_msgdef(kind)[0]
    assert only_message(write_mcap(tmp_path / "a.mcap", kind, "ros1", definition, [data])).k[8] == 8


def video_bag(path, serialise, kind, format, packets):
    from packet_messages import packet_message

    store = get_typestore(Stores.ROS2_JAZZY)
    messages = [
        packet_message(kind, format, data, START + number * GAP) for number, data in packets
    ]
    if kind not in store.types:
        fields = messages[0].get_fields_and_field_types().items()
        lines = (
            f"{it.replace('sequence<uint8>', 'uint8[]').replace('boolean', 'bool')} {name}"
            for name, it in fields
        )
        store.register(get_types_from_msg("\n".join(lines), kind))
    return write_ros2(path, "MCAP", kind, map(serialise, messages), store)


@pytest.mark.parametrize(
    ("kind", "format", "codec"),
    [
        (FOXGLOVE, "h264", "h264"),
        (FFMPEG, "libx264", "h264"),
        (FFMPEG, "hevc;nv12;bgr8", "hevc"),
        (COMPRESSED_IMAGE, "h265", "hevc"),
    ],
)
def test_every_packet_is_decoded_though_frames_are_passed_over(
    tmp_path, serialise, kind, format, codec
):
    packets = encoded(IMAGES, codec, bframes=2, b_adapt=0, open_gop=0)[3:]
    recording = open_recording(video_bag(tmp_path / "bag", serialise, kind, format, packets))
    frames = list(recording.frames(every=3))
    assert [frame.stamp for frame in frames] == [START + it * GAP for it in range(10, 30, 3)]
    assert (recording.skipped, frames[0].frame_id) == (0, "bow")
    for frame, image in zip(frames, IMAGES[10::3], strict=True):
        assert np.abs(frame.image.astype(int) - image).mean() < 2


def test_a_packet_that_the_recorder_missed_costs_the_frames_that_need_it(tmp_path, serialise):
    packets = encoded(IMAGES)
    del packets[14]
    recording = open_recording(video_bag(tmp_path / "bag", serialise, FOXGLOVE, "h264", packets))
    assert [(it.stamp - START) // GAP for it in recording] == [*range(14), *range(20, 30)]
    assert recording.skipped == 5


def test_another_codec_is_named(tmp_path, serialise):
    with pytest.raises(UwDetectorError, match="'av1' video"):
        list(open_recording(video_bag(tmp_path / "bag", serialise, FOXGLOVE, "av1", [(0, b"x")])))
