"""Ultralytics' fastest set-up on a CPU as a node, for `node.py --peer`: YOLO26n, int8, OpenVINO.

    PEER_ENVIRONMENT/bin/python benchmarks/node_peer.py FOLDER_FOR_THE_EXPORT

That Python must also find rclpy. The node answers with the header alone, which flatters it.
"""

from __future__ import annotations

import os
import sys
from contextlib import suppress

import numpy as np
import rclpy
from peer_worker import OFFLINE, peer
from rclpy.executors import ExternalShutdownException
from sensor_msgs.msg import Image
from std_msgs.msg import Header


def main() -> None:
    os.environ.update(OFFLINE)
    detect = peer(sys.argv[1], "yolo26n", "int8", [384, 640])
    rclpy.init()
    node = rclpy.create_node("peer")
    publisher = node.create_publisher(Header, "detections", 10)

    def on_image(message: Image) -> None:
        detect(np.frombuffer(message.data, np.uint8).reshape(message.height, message.width, 3))
        publisher.publish(message.header)

    node.create_subscription(Image, "image", on_image, 1)
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)


if __name__ == "__main__":
    main()
