"""Bags of every kind, written by the libraries themselves, and small data sets to make bags of."""

import json

import cv2
import numpy as np
from blob_model import CLASS_NAMES, blob_image
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin

from uw_detector.recordings.bag_types import IMAGE, TYPES, sensor_msgs
from uw_detector.recordings.bag_writer import make_header

START, GAP = 1_700_000_000 * 10**9, 50_000_000
ROS2_KINDS = ["mcap", "mcap-storage", "mcap-message", "mcap-file"]
ROS2_KINDS += ["sqlite3", "sqlite3-message", "sqlite3-file"]
KINDS = [*ROS2_KINDS, "bare-none", "bare-lz4", "bare-zstd", "bare-unchunked", "bare-unindexed"]
KINDS += ["ros1", "ros1-bz2", "ros1-lz4"]


def noise(number, side=32):
    return np.random.default_rng(number).integers(0, 256, (side, side, 3), np.uint8)


def image_message(image, stamp, encoding="bgr8"):
    message = sensor_msgs.Image()
    message.header = make_header(stamp, "camera")
    message.height, message.width = image.shape[:2]
    message.encoding, message.step = encoding, image[0].nbytes
    message.data = image.reshape(-1).view(np.uint8)
    return message


def noise_messages(numbers, topic="/image", side=32):
    for number in numbers:
        time = START + number * GAP
        yield topic, time, image_message(noise(number, side), time)


def write_bag(path, kind, messages, topics=("/image",)):
    """Writes (topic, time, sensor_msgs/Image) rows. Returns the bag's path."""
    storage, _, packing = kind.partition("-")
    rows = ((topic, time, bytes(TYPES.serialize_cdr(it, IMAGE))) for topic, time, it in messages)
    if storage == "bare":
        return _write_mcap(path.with_suffix(".mcap"), packing, rows, topics)
    if storage == "ros1":
        path = path.with_suffix(".bag")
        writer = rosbag1.Writer(path)
        writer.chunk_threshold = 20_000
        if packing:
            writer.set_compression(rosbag1.Writer.CompressionFormat[packing.upper()])
        rows = ((topic, time, TYPES.cdr_to_ros1(data, IMAGE)) for topic, time, data in rows)
    else:
        writer = rosbag2.Writer(path, version=9, storage_plugin=StoragePlugin[storage.upper()])
        writer.set_compression(CompressionMode[packing.upper() or "NONE"], CompressionFormat.ZSTD)
    with writer:
        connections = {it: writer.add_connection(it, IMAGE, typestore=TYPES) for it in topics}
        for topic, time, data in rows:
            writer.write(connections[topic], time, data)
    return path


def _write_mcap(path, packing, rows, topics):
    options = {
        "unchunked": {"use_chunking": False},
        "unindexed": {"use_statistics": False, "repeat_channels": False, "repeat_schemas": False},
    }.get(packing) or {"compression": CompressionType[packing.upper()]}
    with path.open("wb") as file:
        writer = McapWriter(file, chunk_size=20_000, **options)
        writer.start("ros2")
        schema = writer.register_schema(IMAGE, "ros2msg", b"")
        channels = {topic: writer.register_channel(topic, "cdr", schema) for topic in topics}
        for topic, time, data in rows:
            writer.add_message(channels[topic], time, data, time)
        writer.finish()
    return path


def storage_file(bag):
    return bag if bag.is_file() else next(it for it in bag.iterdir() if it.suffix != ".yaml")


def squares_of(number):
    """The (class id, x, y) of the squares in a numbered frame. Every fifth frame is empty."""
    return [((number + row) % 4, 32 * (number % 19), 64 * row) for row in range(number % 5)]


def write_blob_dataset(root, frames=10):
    """In DUO's layout. Some labels are off, missing or crowds, and some areas are a mask's."""
    (root / "images/test").mkdir(parents=True)
    (root / "annotations").mkdir()
    images, labels = [], []
    for number in range(frames):
        name = f"{number}.{'png' if number % 2 else 'jpg'}"
        cv2.imwrite(str(root / "images/test" / name), blob_image(squares_of(number)))
        images.append({"id": number, "file_name": name, "width": 640, "height": 384})
        for row, (class_id, x, y) in enumerate(squares_of(number)[:3]):
            box = [x + 0.7 * (number % 10), y + 0.1, 32.3, 33]
            label = {"id": len(labels), "image_id": number, "category_id": class_id + 1}
            labels.append({**label, "bbox": box, "area": 700 + 400 * row, "iscrowd": int(row == 2)})
    categories = [{"id": key, "name": name} for key, name in enumerate((*CLASS_NAMES, "crab"), 1)]
    coco = {"images": images, "annotations": labels, "categories": categories}
    (root / "annotations/instances_test.json").write_text(json.dumps(coco))
    return root
