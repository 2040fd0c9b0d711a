"""Slow work in a service callback, without stopping the executor."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import TypeVar

from rclpy.node import Node
from rclpy.task import Future

T = TypeVar("T")


async def in_background(node: Node, work: Callable[[], T]) -> T:
    executor = node.executor
    assert executor is not None
    future = Future(executor=executor)

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)
        executor.wake()  # Humble looks at a waiting callback only when something wakes it

    threading.Thread(target=run, name="background", daemon=True).start()
    result: T = await future
    return result
