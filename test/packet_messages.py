"""Video in rclpy's messages, of each type that carries it."""

from array import array

import pytest


def message_type(kind):
    package, _, name = kind.split("/")
    return getattr(pytest.importorskip(f"{package}.msg"), name)


def packet_message(kind, format, data, stamp):
    message = message_type(kind)(data=array("B", data))
    setattr(message, "encoding" if hasattr(message, "pts") else "format", format)
    holder = getattr(message, "header", message)
    holder.frame_id = "bow"
    time = holder.stamp if hasattr(holder, "stamp") else holder.timestamp
    time.sec, time.nanosec = divmod(stamp, 10**9)
    return message
