"""Feeds /tf and /tf_static to the node's one pose buffer."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node

from uw_detector.errors import UwDetectorError
from uw_detector.ros import qos
from uw_detector.ros.node.log import ThrottledLog

if TYPE_CHECKING:
    from uw_detector.scene.poses import PoseBuffer

SAMPLES_KEPT = 4000  # of each frame: ten seconds at 400 Hz


class Transforms:
    """Hold `lock` to read `poses`. Each of `listeners` is called after new transforms."""

    def __init__(self, node: Node, log: ThrottledLog) -> None:
        self._node, self._log = node, log
        self.lock = threading.Lock()
        self.poses: PoseBuffer | None = None
        self.listeners: list[Callable[[], None]] = []
        self._subscriptions: list[Any] = []

    def follow(self, wanted: bool) -> None:
        if not wanted:
            while self._subscriptions:
                self._node.destroy_subscription(self._subscriptions.pop())
        elif not self._subscriptions:
            from tf2_msgs.msg import TFMessage

            from uw_detector.scene.poses import PoseBuffer

            self.poses = self.poses or PoseBuffer(SAMPLES_KEPT)
            for topic, profile in (("/tf", qos.TRANSFORMS), ("/tf_static", qos.STATIC_TRANSFORMS)):
                receive = partial(self._receive, self.poses, topic != "/tf")
                self._subscriptions.append(
                    self._node.create_subscription(
                        TFMessage, topic, receive, profile, callback_group=ReentrantCallbackGroup()
                    )
                )

    def _receive(self, poses: PoseBuffer, static: bool, message: Any) -> None:
        try:
            with self.lock:
                poses.add_message(message, static)
        except UwDetectorError as error:
            self._log.warning("transforms", f"Passed over a transform: {error}")
        for listener in self.listeners:
            listener()
