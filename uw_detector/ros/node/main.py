"""The `detector_node` executable."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Sequence
from threading import Thread
from typing import TYPE_CHECKING

from uw_detector.errors import UwDetectorError, explain_missing_module, first_line
from uw_detector.ros.transport import large_frame_profile
from uw_detector.support import memory
from uw_detector.video.names import without_secrets

if TYPE_CHECKING:
    from uw_detector.ros.node.lifecycle import DetectorNode
    from uw_detector.ros.node.settings import Settings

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
    print(f"uw_detector: {without_secrets(message)}", file=sys.stderr)
    return 1


def _run(args: Sequence[str] | None) -> int:
    os.environ.update(large_frame_profile(os.environ, participants=2))  # its own, and a lifeline
    node = _new_node(args)
    try:
        if node.settings.autostart and not node.start():
            return 1
        memory.reuse_freed_blocks(memory.FRAME)  # rclpy copies each frame several times
        # A flag, not an exception, so that a second Ctrl-C cannot cut the clean-up short.
        # The node's watchdog timer ends each wait, which is when Python runs the handler.
        signals: list[int] = []
        for number in STOP_SIGNALS:
            signal.signal(number, lambda received, _: signals.append(received))
        while _spin_until_deaf(node, signals):
            node.get_logger().warning("The node's DDS port is broken: moving to a new participant")
            old, node = node, _new_node(args, node.settings)
            started = node.succeed(old)
            # A broken port's lock may be held for ever.
            Thread(target=_end, args=[old], name="old participant", daemon=True).start()
            if not started:
                return 1
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
    finally:
        _end(node)
    return 0


def _new_node(args: Sequence[str] | None, settings: Settings | None = None) -> DetectorNode:
    from rclpy.context import Context

    from uw_detector.ros.node.lifecycle import DetectorNode

    # Not rclpy.init, whose signal handlers would close it while the worker is still publishing.
    context = Context()
    try:
        context.init(None if args is None else list(args))
    except Exception as error:  # the types for bad arguments are private to rclpy
        raise UwDetectorError(first_line(error)) from error
    try:
        return DetectorNode(settings, context=context)
    except BaseException:
        context.try_shutdown()
        raise


def _end(node: DetectorNode) -> None:
    context = node.context
    node.destroy_node()
    context.try_shutdown()
    context.destroy()


def _spin_until_deaf(node: DetectorNode, signals: list[int]) -> bool:
    from rclpy.executors import SingleThreadedExecutor

    executor = SingleThreadedExecutor(context=node.context)
    executor.add_node(node)
    while not (signals or node.deaf) and node.context.ok():
        try:
            executor.spin_once()
        except Exception as error:  # such as a reply to a client that has gone
            node.log.error("callback", f"A callback failed: {first_line(error)}")
    executor.remove_node(node)
    return node.deaf and not signals
