"""The node's model: loading it, changing it and telling others about it."""

from __future__ import annotations

from rclpy.node import Node
from std_msgs.msg import Header
from vision_msgs.msg import LabelInfo, VisionClass, VisionInfo

from uw_detector.detector import Detector
from uw_detector.ros import qos


class ModelAnnouncer:
    """Publishes label_info and vision_info."""

    def __init__(self, node: Node, outputs: qos.Outputs) -> None:
        self._node = node
        self._labels = outputs.add(LabelInfo, "label_info", qos.LATCHED)
        self._vision = outputs.add(VisionInfo, "vision_info", qos.LATCHED)
        self._version = 0

    def announce(self, detector: Detector) -> None:
        self._version += 1
        header = Header(stamp=self._node.get_clock().now().to_msg())
        classes = [
            VisionClass(class_id=class_id, class_name=name)
            for class_id, name in enumerate(detector.class_names)
        ]
        threshold = float(detector.score_threshold)
        self._labels.publish(LabelInfo(header=header, class_map=classes, threshold=threshold))
        self._vision.publish(
            VisionInfo(
                header=header,
                method=str(detector),
                database_location=self._labels.topic_name,
                database_version=self._version,
            )
        )
        self._node.get_logger().info(f"Running {detector}, score threshold {threshold:g}")
