"""What the node's benchmarks and its soak test share: processes, and a probe to watch them."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from time import monotonic
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy

from uw_detector.ros.transport import large_frame_profile, private_environment
from uw_detector.support.memory import FRAME, reuse_freed_blocks

REPOSITORY = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("UW_DETECTOR_DATA", REPOSITORY.parent / "shared" / "data"))
NODE = (sys.executable, "-m", "uw_detector.ros")


def isolate() -> None:
    private = private_environment()
    os.environ.clear()
    os.environ.update(private | large_frame_profile(private))
    os.environ["ROS_DOMAIN_ID"] = str(1 + os.getpid() % 100)


def camera_qos(reliable: bool) -> QoSProfile:
    policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
    return QoSProfile(depth=5, reliability=policy)


@contextmanager
def running(command: Sequence[str], namespace: str, **parameters: object) -> Iterator[Any]:
    """A node's process. Its output is shown only if it fails."""
    arguments = ["--ros-args", "-r", f"__ns:={namespace}"]
    for name, value in parameters.items():
        arguments += ["-p", f"{name}:={value}"]
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen([*command, *arguments], stdout=log, stderr=log)
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            if process.wait():
                log.seek(0)
                print(log.read()[-2000:], file=sys.stderr)


def memory(pid: int, kind: str = "VmRSS") -> float:
    """One of the kernel's figures for a process, in MB."""
    (kilobytes,) = re.findall(rf"{kind}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kilobytes) * 1024 / 1e6


def cpu_seconds(pid: int) -> float:
    """Summed over threads from the scheduler's own count, which is finer than a clock tick."""
    total = 0
    for file in Path(f"/proc/{pid}/task").glob("*/schedstat"):
        with suppress(OSError):  # a thread may end meanwhile
            total += int(file.read_text().split()[0])
    return total / 1e9


class Probe:
    def __init__(self) -> None:
        reuse_freed_blocks(FRAME)
        rclpy.init()
        self.node = rclpy.create_node("probe", start_parameter_services=False)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)

    def spin(self, seconds: float, until: Callable[[], object] = lambda: False) -> bool:
        end = monotonic() + seconds
        while not until() and (left := end - monotonic()) > 0:
            self._executor.spin_once(timeout_sec=min(left, 0.02))
        return bool(until())

    def wait(self, until: Callable[[], object], what: str) -> None:
        if not self.spin(60, until):
            raise SystemExit(f"gave up waiting for {what}")

    def watch(self, namespace: str) -> dict[str, dict[str, float]]:
        """A dict that holds each camera's latest values from /diagnostics."""
        latest: dict[str, dict[str, float]] = {}

        def note(message: DiagnosticArray) -> None:
            for status in message.status:
                if status.name.startswith(f"{namespace[1:]}/") and status.values:
                    values = {item.key: float(item.value) for item in status.values}
                    latest[status.name.split()[-1]] = values | {"level": ord(status.level)}

        self.node.create_subscription(DiagnosticArray, "/diagnostics", note, 10)
        return latest
