"""Delay and processor time from 1080p H.264 over RTP to `detections`, beside a bridged peer.

    python benchmarks/node_stream.py "PEER_ENVIRONMENT/bin/python benchmarks/node_peer.py FOLDER"

The contestants take turns on each frame, so neither drops one or waits for the other.
"""

from __future__ import annotations

import argparse
import shlex
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from time import monotonic, sleep
from typing import Any

import av
import numpy as np
import rclpy
from clips import free_port, moving_packets
from node_rig import NODE, Probe, cpu_seconds, isolate, running
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

BRIDGE = (sys.executable, str(Path(__file__).with_name("node_bridge.py")))


class Contestant:
    def __init__(self, stack: ExitStack, probe: Probe, name: str, answer: Any) -> None:
        self.name, self.pids, self._stack, self._probe = name, list[int](), stack, probe
        port = free_port()
        self.address = f"udp://127.0.0.1:{port}"
        target = f"rtp://127.0.0.1:{port}?rtcpport={port}&pkt_size=1200"
        self._sender = stack.enter_context(av.open(target, "w", "rtp"))
        self._stream, self._numbers = self._sender.add_mux_stream("h264", 30), count()
        self._stream.width, self._stream.height = 1920, 1080
        self._answers: list[float] = []
        probe.node.create_subscription(
            answer, f"/{name}/detections", lambda _: self._answers.append(monotonic()), 10, raw=True
        )

    def start(self, command: Sequence[str], **parameters: object) -> None:
        process = self._stack.enter_context(running(command, f"/{self.name}", **parameters))
        self.pids.append(process.pid)

    def delay(self, data: bytes, patience: float) -> float | None:
        packet = av.Packet(data)
        packet.stream, packet.time_base = self._stream, self._stream.time_base
        packet.pts = packet.dts = 3000 * next(self._numbers)
        self._answers.clear()
        sent = monotonic()
        self._sender.mux(packet)
        return (
            self._answers[0] - sent if self._probe.spin(patience, self._answers.__len__) else None
        )

    def cpu(self) -> float:
        return sum(map(cpu_seconds, self.pids))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", help="a command, as for node.py")
    parser.add_argument("--model", default="swift")
    args = parser.parse_args()
    packets = moving_packets(60)
    isolate()
    probe = Probe()
    with ExitStack() as stack:
        ours = Contestant(stack, probe, "uw_detector", Detection2DArray)
        ours.start(NODE, model=args.model, stream=ours.address)
        peer = Contestant(stack, probe, "peer", Header)
        peer.start(shlex.split(args.peer))
        peer.start((*BRIDGE, peer.address))
        both = ours, peer
        for one in both:
            probe.wait(lambda one=one: one.delay(packets[0], 1), one.name)
        probe.spin(2)
        delays, before = [], [one.cpu() for one in both]
        for data in 4 * packets:
            for one in both:
                delays.append(one.delay(data, 5))
                sleep(0.01)  # lets its threads come to rest
        table = 1000 * np.reshape(np.array(delays, float), (-1, 2))
        for one, column, start in zip(both, table.T, before, strict=True):
            median, worst = np.percentile(column, [50, 99])
            print(
                f"{one.name}: median {median:.1f} ms, p99 {worst:.1f} ms, "
                f"{1000 * (one.cpu() - start) / len(column):.1f} ms of a core for each frame"
            )
    probe.node.destroy_node()
    rclpy.shutdown()


if __name__ == "__main__":
    main()
