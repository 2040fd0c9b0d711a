"""How many threads to run a network on."""

from __future__ import annotations

import os
from pathlib import Path

import cv2

CPU_FOLDER = Path("/sys/devices/system/cpu")
# An RK3588's Cortex-A55 has 0.4 of its A76's capacity; a middle core has 0.7 or more.
FAST_SHARE = 0.6


def fast_cores(allowed: set[int], folder: Path = CPU_FOLDER) -> list[int]:
    """One logical CPU for each big core. Threads work in step, so a slow one holds up the rest."""

    def read(cpu: int, name: str, default: str) -> str:
        path = folder / f"cpu{cpu}" / name
        return path.read_text().strip() if path.exists() else default

    capacity = {cpu: int(read(cpu, "cpu_capacity", "1")) for cpu in allowed}
    cores: dict[str, int] = {}
    for cpu in sorted(allowed):
        if capacity[cpu] >= FAST_SHARE * max(capacity.values()):
            cores.setdefault(read(cpu, "topology/thread_siblings_list", str(cpu)), cpu)
    return list(cores.values())


def default_threads() -> int:
    quota = cv2.getNumberOfCPUs()  # which heeds a container's limit
    if not hasattr(os, "sched_getaffinity"):
        return quota
    return min(len(fast_cores(os.sched_getaffinity(0))), quota)
