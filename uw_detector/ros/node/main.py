"""The `detector_node` executable."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from uw_detector.errors import UwDetectorError, explain_missing_module, first_line
from uw_detector.ros.transport import large_frame_profile
from uw_detector.support import memory

if TYPE_CHECKING:
    from uw_detector.ros.node.lifecycle import DetectorNode

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def main(args: Sequence[str] | None = None) -> int:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.default_int_handler)
    try:
        return _run(args)
    except KeyboardInterrupt:
        return 0
    except ModuleNotFoundError as error:
        message = explain_missing_module(error)
    except UwDetectorError as error:
        message = str(error)
    print(f"uw_detector: {message}", file=sys.stderr)
    return 1


def _run(args: Sequence[str] | None) -> int:
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    from uw_detector.ros.node.lifecycle import DetectorNode

    os.environ.update(large_frame_profile(os.environ, participants=2))  # its own, and a lifeline
    try:
        # rclpy's own handlers would close the context while the worker is still publishing.
        rclpy.init(args=args, signal_handler_options=SignalHandlerOptions.NO)
    except Exception as error:  # the types for bad arguments are private to rclpy
        raise UwDetectorError(first_line(error)) from error
    try:
        node = DetectorNode()
        try:
            if node.settings.autostart and not node.start():
                return 1
            memory.reuse_freed_blocks(memory.FRAME)  # rclpy copies each frame several times
            _spin(node)
        finally:
            node.destroy_node()
    finally:
        rclpy.try_shutdown()
    return 0


def _spin(node: DetectorNode) -> None:
    from rclpy.executors import SingleThreadedExecutor

    executor = SingleThreadedExecutor()
    executor.add_node(node)
    # A flag, not an exception, so that a second Ctrl-C cannot cut the clean-up short.
    # The node's watchdog timer ends each wait, which is when Python runs the handler.
    signals: list[int] = []
    for number in STOP_SIGNALS:
        signal.signal(number, lambda received, _: signals.append(received))
    while not signals and node.context.ok():
        try:
            executor.spin_once()
        except Exception as error:  # such as a reply to a client that has gone
            node.log.error("callback", f"A callback failed: {first_line(error)}")
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
