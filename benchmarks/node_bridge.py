"""A decoding bridge for a peer that takes only images: node_bridge.py udp://ADDRESS:PORT

It holds no packets back, as a jitter buffer would, which flatters the peer.
"""

from __future__ import annotations

import sys
from contextlib import suppress

import av
import rclpy
from av.video.reformatter import VideoReformatter
from rclpy.executors import ExternalShutdownException
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from uw_detector.ros.images import image_message
from uw_detector.video.rtp import Unit
from uw_detector.video.stream import Receiver


def main() -> None:
    rclpy.init()
    node = rclpy.create_node("bridge")
    publisher = node.create_publisher(Image, "image", 1)
    decoder, reformatter = av.CodecContext.create("h264", "r"), VideoReformatter()

    def on_unit(unit: Unit) -> None:
        with suppress(av.FFmpegError):  # until the first key frame
            for frame in decoder.decode(av.Packet(unit.data)) if unit.data else ():
                image = reformatter.reformat(frame, format="bgr24").to_ndarray()
                publisher.publish(image_message(image, Header()))

    Receiver(sys.argv[1], on_unit).open()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)


if __name__ == "__main__":
    main()
