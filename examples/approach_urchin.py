#!/usr/bin/env python3
"""Steers toward the nearest urchin on the map, and stops when there is none or an input is stale.

python3 approach_urchin.py --ros-args -r odom:=/odometry/filtered
"""

import math
import signal
import time
from contextlib import suppress

import rclpy
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions
from vision_msgs.msg import Detection2DArray, Detection3DArray

URCHIN = "echinus"
PERIOD, TIMEOUT = 0.1, 0.5  # seconds
STAND_OFF, LOYALTY = 0.4, 0.2  # metres; another urchin must be nearer by LOYALTY to take over
GAIN, MAX_SPEED, MAX_TURN = 0.8, 0.3, 0.5  # 1/s, m/s, rad/s
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class ApproachUrchin(Node):
    def __init__(self, **options):
        super().__init__("approach_urchin", **options)
        self.urchins, self.frame, self.target, self.odometry = {}, None, None, None
        self.heard = {"odom": -math.inf, "detections": -math.inf}
        self.commands = self.create_publisher(Twist, "cmd_vel", 1)
        self.create_subscription(Detection3DArray, "animals", self.remember, LATCHED)
        self.create_subscription(Odometry, "odom", self.locate, qos_profile_sensor_data)
        # The list comes only when it changes, so this is the sign that the detector lives.
        self.create_subscription(Detection2DArray, "detections", self.hear_detector, 1)
        # Steady, so that the vehicle stops even if ROS time does.
        self.create_timer(PERIOD, self.steer, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def remember(self, animals):
        self.frame = animals.header.frame_id
        self.urchins = {
            it.id: complex(it.bbox.center.position.x, it.bbox.center.position.y)
            for it in animals.detections
            if it.results[0].hypothesis.class_id == URCHIN
        }

    def locate(self, odometry):
        self.odometry, self.heard["odom"] = odometry, time.monotonic()

    def hear_detector(self, _):
        self.heard["detections"] = time.monotonic()

    def steer(self):
        command = Twist()
        if self.urchins and time.monotonic() - min(self.heard.values()) < TIMEOUT:
            if self.odometry.header.frame_id == self.frame:
                command = self.approach(self.odometry.pose.pose)
            else:
                self.get_logger().error(f"odom must be in the frame {self.frame}", once=True)
        self.commands.publish(command)

    def approach(self, pose):
        here, q, command = complex(pose.position.x, pose.position.y), pose.orientation, Twist()
        heading = complex(1 - 2 * (q.y**2 + q.z**2), 2 * (q.w * q.z + q.x * q.y))
        self.target = min(
            self.urchins,
            key=lambda it: abs(self.urchins[it] - here) - LOYALTY * (it == self.target),
        )
        way = self.urchins[self.target] - here
        ahead = way * heading.conjugate()
        if abs(way) > STAND_OFF:
            bearing = math.atan2(ahead.imag, ahead.real)
            speed = min(GAIN * (abs(way) - STAND_OFF), MAX_SPEED)
            command.linear.x = speed * max(math.cos(bearing), 0.0)
            command.angular.z = max(-MAX_TURN, min(GAIN * bearing, MAX_TURN))
        return command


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
