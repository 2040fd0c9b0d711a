"""A second way in for frames, for when the node's own has broken.

A process that is killed while it writes to a Fast DDS shared-memory port can leave that port
deaf for good. Ports belong to a DDS participant, so only another participant hears again.
"""

from __future__ import annotations

import threading
import uuid
from collections.abc import Callable

from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node


class Lifeline:
    """A hidden node in a context of its own. What `subscribe` adds to it runs on its thread."""

    def __init__(self, domain_id: int, subscribe: Callable[[Node], object]) -> None:
        self._context = Context()
        self._context.init(args=[], initialize_logging=False, domain_id=domain_id)
        self._node = Node(
            f"_uw_detector_lifeline_{uuid.uuid4().hex[:8]}",
            context=self._context,
            enable_rosout=False,
            start_parameter_services=False,
        )
        subscribe(self._node)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self._node)
        self._open = True
        self._thread = threading.Thread(target=self._spin, name="lifeline", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._open = False
        self._executor.wake()
        self._thread.join()
        self._executor.shutdown()
        self._node.destroy_node()
        self._context.try_shutdown()
        self._context.destroy()

    def _spin(self) -> None:
        while self._open:
            self._executor.spin_once(timeout_sec=1)
