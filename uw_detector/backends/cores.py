"""How many threads to run a network on, and where."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2

CPU_FOLDER = Path("/sys/devices/system/cpu")
# An RK3588's Cortex-A55 has 0.4 of its A76's capacity, or 0.52 where the kernel knows no clock
# rates. The middle cores of a chip with three kinds have more, and are kept.
BIG_SHARE = 0.6


def default_threads() -> int:
    """One for each big core. Threads work in step, so a slow one holds up the rest."""
    quota = cv2.getNumberOfCPUs()  # which heeds a container's limit
    cores = {_read(cpu, "topology/thread_siblings_list", str(cpu)) for cpu in _big(_allowed())}
    return min(len(cores) or quota, quota)


def cpus_for(threads: int) -> set[int]:
    """The big cores, if these threads should be kept off little ones. Else none."""
    allowed = _allowed()
    big = _big(allowed)
    return big if threads <= len(big) < len(allowed) else set()


@contextmanager
def confined_to(cpus: set[int]) -> Iterator[None]:
    """Keeps this thread on `cpus`, if any, for a while, and those that it starts for good.

    A thread that sleeps between frames looks light to Linux, which gives it a little core.
    """
    if not cpus:
        yield
        return
    before = _allowed()
    with suppress(OSError):  # they have been switched off since
        os.sched_setaffinity(0, cpus)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def _allowed() -> set[int]:
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set()


def _big(cpus: set[int]) -> set[int]:
    capacity = {cpu: int(_read(cpu, "cpu_capacity", "1")) for cpu in cpus}
    return {cpu for cpu in cpus if capacity[cpu] >= BIG_SHARE * max(capacity.values())}


def _read(cpu: int, name: str, default: str) -> str:
    path = CPU_FOLDER / f"cpu{cpu}" / name
    return path.read_text().strip() if path.exists() else default
