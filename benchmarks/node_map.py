"""Maps a long transect through the node, over DDS: python benchmarks/node_map.py

The model is the tests' hand-wired one, so most of the time is the scene's.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import rclpy
from geometry_msgs import msg as geometry
from node_rig import NODE, REPOSITORY, Probe, cpu_seconds, isolate, memory, running
from rclpy.serialization import deserialize_message
from sensor_msgs import msg as sensor
from std_msgs.msg import Header
from tf2_msgs import msg as tf2
from vision_msgs.msg import Detection3DArray

from uw_detector.messages import write_stamp
from uw_detector.ros import qos
from uw_detector.ros.images import image_message

sys.path.append(str(REPOSITORY / "test"))
import rendered_seabed as seabed
from blob_model import COLOURS, write_blob_model

STEP, ANIMALS_A_STEP, WINDOW = 64, 5, 100  # pixels; animals; frames that are timed together


def views() -> Iterator[np.ndarray]:
    random, (width, height) = np.random.default_rng(0), seabed.VIEW
    view = np.zeros((0, width, 3), np.uint8)
    while True:
        grain = random.integers(20, 110, (STEP // 8, width // 8), np.uint8)
        strip = np.dstack([cv2.resize(grain, (width, STEP), interpolation=cv2.INTER_CUBIC)] * 3)
        for left in random.choice(range(32, width - 32, STEP), ANIMALS_A_STEP, replace=False):
            strip[:32, left : left + 32] = random.choice(COLOURS)
        view = np.vstack([strip, view])[:height]
        if len(view) == height:
            yield view


def fly(probe: Probe, pid: int, frames: int) -> None:
    node, types, answers, lists = probe.node, (tf2, geometry), [], [b""]
    camera = node.create_publisher(sensor.Image, "/map/image", 5)
    altimeter = node.create_publisher(sensor.Range, "/map/range", 5)
    poses = node.create_publisher(tf2.TFMessage, "/tf", 100)
    mounts = node.create_publisher(tf2.TFMessage, "/tf_static", qos.LATCHED)
    mounts.publish(seabed.transforms(seabed.MOUNTS, types=types))
    info = seabed.camera_info(seabed.VIEW, seabed.FOCAL, types=sensor)
    info.header.frame_id = "optical"
    node.create_publisher(sensor.CameraInfo, "/map/camera_info", qos.LATCHED).publish(info)
    for topic, note in (("detections_3d", answers.append), ("animals", lists.append)):
        node.create_subscription(Detection3DArray, f"/map/{topic}", note, 10, raw=True)
    probe.wait(camera.get_subscription_count, "the node")
    probe.spin(2)
    for number, view in zip(range(1, frames + 1), views(), strict=False):
        if number + WINDOW in (frames // 10, frames):
            before = cpu_seconds(pid)
        stamp = seabed.START + number * seabed.PERIOD
        echo, image = seabed.range_message(0.75, sensor, "ping"), image_message(view, Header())
        write_stamp(echo.header, stamp)
        write_stamp(image.header, stamp)
        poses.publish(
            seabed.transforms(seabed.vehicle_at(number * STEP * seabed.METRES), stamp, types)
        )
        altimeter.publish(echo)
        answers.clear()
        del lists[:-1]
        camera.publish(image)
        probe.wait(lambda: answers, "positions")
        if number in (frames // 10, frames):
            milliseconds = 1000 * (cpu_seconds(pid) - before) / WINDOW
            print(
                f"Over {number * ANIMALS_A_STEP} animals: {milliseconds:.1f} ms of processor time "
                f"a frame, {memory(pid, 'RssAnon'):.0f} MB of private memory"
            )
    probe.spin(15)  # a long list comes seldom
    listed = deserialize_message(lists[-1], Detection3DArray).detections
    print(f"The last list has {len(listed)} animals")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=2000, help=f"over {10 * WINDOW}")
    frames = parser.parse_args().frames
    isolate()
    probe = Probe()
    with TemporaryDirectory() as folder:
        model = write_blob_model(Path(folder, "blobs.onnx"))
        settings = {"model": model, "position": "range", "target_frame": "map", "threads": 1}
        with running(NODE, "/map", **settings) as process:
            fly(probe, process.pid, frames)
    probe.node.destroy_node()
    rclpy.shutdown()


if __name__ == "__main__":
    main()
