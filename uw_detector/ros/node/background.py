"""Slow work in a service callback, without stopping the executor."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent import futures
from typing import Any, TypeVar

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.node import Node
from rclpy.task import Future

T = TypeVar("T")


def started(work: Callable[[], T]) -> futures.Future[T]:
    """On a thread that may hang for ever: a pool's would keep the process from ending."""
    future: futures.Future[T] = futures.Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="background", daemon=True).start()
    return future


async def in_background(node: Node, work: Callable[[], T]) -> T:
    executor = node.executor
    assert executor is not None
    ended, outcome = Future(executor=executor), started(work)
    outcome.add_done_callback(lambda _: ended.set_result(True))
    # Humble looks at a waiting callback only when something wakes it.
    outcome.add_done_callback(lambda _: executor.wake())
    await ended
    return outcome.result()


def take_over(node: Node, handlers: dict[Any, Callable[[Any, Any], Any]]) -> None:
    """Gives rclpy's services of these types our handlers, and a group that holds up no other."""
    group = MutuallyExclusiveCallbackGroup()
    for service in node.services:
        if service.srv_type in handlers:
            service.callback, service.callback_group = handlers[service.srv_type], group
            group.add_entity(service)
