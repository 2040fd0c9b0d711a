"""A node with a DDS participant and a thread of its own."""

from __future__ import annotations

import threading
from uuid import uuid4

from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node


class SideNode:
    def __init__(self, name: str, domain_id: int | None = None) -> None:
        self._context = Context()
        self._context.init(args=[], initialize_logging=False, domain_id=domain_id)
        self.node = Node(
            f"{name}_{uuid4().hex[:8]}",
            context=self._context,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._open = True
        self._thread = threading.Thread(target=self._spin, name=name, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._open = False
        self._executor.wake()
        self._thread.join()
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.try_shutdown()
        self._context.destroy()

    def _spin(self) -> None:
        while self._open:
            self._executor.spin_once(timeout_sec=1)
