#!/usr/bin/env python3
"""Steers toward the nearest urchin, and stops when there is none or the detections go stale.

python3 approach_urchin.py --ros-args -p camera_tilt:=45.0
"""

import math
import signal
import time
from contextlib import suppress

import rclpy
from geometry_msgs.msg import Twist
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.time import Time
from vision_msgs.msg import Detection3DArray

URCHIN = "echinus"
PERIOD, TIMEOUT = 0.1, 0.5  # seconds
STAND_OFF, LOYALTY = 0.4, 0.2  # metres; another urchin must be nearer by LOYALTY to take over
GAIN, MAX_SPEED, MAX_TURN = 0.8, 0.3, 0.5  # 1/s, m/s, rad/s


class ApproachUrchin(Node):
    def __init__(self, **options):
        super().__init__("approach_urchin", **options)
        self.tilt = math.radians(self.declare_parameter("camera_tilt", 45.0).value)
        self.target = None  # (distance, bearing, id)
        self.fresh_until = 0.0
        self.commands = self.create_publisher(Twist, "cmd_vel", 1)
        self.create_subscription(Detection3DArray, "detections_3d", self.choose, 1)
        # Steady, so that the vehicle stops even if ROS time does.
        self.create_timer(PERIOD, self.steer, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def choose(self, message):
        followed = self.target and self.target[2]
        urchins = [
            (*self.distance_and_bearing(it.bbox.center.position), it.id)
            for it in message.detections
            if it.results[0].hypothesis.class_id == URCHIN
        ]
        self.target = min(
            urchins,
            key=lambda it: it[0] - LOYALTY * bool(it[2] and it[2] == followed),
            default=None,
        )
        taken = Time.from_msg(message.header.stamp).nanoseconds  # some cameras leave it at zero
        age = (self.get_clock().now().nanoseconds - taken) / 1e9 if taken else 0.0
        self.fresh_until = time.monotonic() + TIMEOUT - max(age, 0.0)

    def distance_and_bearing(self, point):
        """From the camera's optical frame (x right, y down, z ahead) to the level."""
        forward = point.z * math.cos(self.tilt) - point.y * math.sin(self.tilt)
        return math.hypot(forward, point.x), math.atan2(-point.x, forward)

    def steer(self):
        command = Twist()
        if self.target and time.monotonic() < self.fresh_until:
            distance, bearing, _ = self.target
            if distance > STAND_OFF:
                speed = min(GAIN * (distance - STAND_OFF), MAX_SPEED)
                command.linear.x = speed * max(math.cos(bearing), 0.0)
                command.angular.z = max(-MAX_TURN, min(GAIN * bearing, MAX_TURN))
        self.commands.publish(command)


def main():
    # With rclpy's own handler, Ctrl-C would leave no way to send the last command.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    node = ApproachUrchin()
    try:
        with suppress(KeyboardInterrupt):
            rclpy.spin(node)
    finally:
        node.commands.publish(Twist())
        rclpy.shutdown()


if __name__ == "__main__":
    main()
