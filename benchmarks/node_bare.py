"""The least that a detector node can do: a subscriber that calls Detector.

It answers with the header alone, so filling in the boxes counts against the real node. It
borrows that node's allocator settings, unless the parameter `plain` is true.
"""

from contextlib import suppress

import cv2
import numpy as np
import rclpy
from rclpy.executors import ExternalShutdownException
from sensor_msgs.msg import CompressedImage, Image
from vision_msgs.msg import Detection2DArray

from uw_detector import Detector
from uw_detector.support import memory


def main() -> None:
    rclpy.init()
    node = rclpy.create_node("bare", automatically_declare_parameters_from_overrides=True)
    names = "model", "backend", "input_size"
    detector = Detector(**{name: node.get_parameter(name).value for name in names})
    publisher = node.create_publisher(Detection2DArray, "detections", 10)

    def on_raw(message: Image) -> None:
        detector(np.frombuffer(message.data, np.uint8).reshape(message.height, message.width, 3))
        publisher.publish(Detection2DArray(header=message.header))

    def on_jpeg(message: CompressedImage) -> None:
        detector(cv2.imdecode(np.frombuffer(message.data, np.uint8), cv2.IMREAD_COLOR))
        publisher.publish(Detection2DArray(header=message.header))

    if node.get_parameter_or("jpeg").value:
        node.create_subscription(CompressedImage, "image", on_jpeg, 1)
    else:
        node.create_subscription(Image, "image", on_raw, 1)
    if not node.get_parameter_or("plain").value:
        memory.reuse_freed_blocks(memory.FRAME)
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)


if __name__ == "__main__":
    main()
