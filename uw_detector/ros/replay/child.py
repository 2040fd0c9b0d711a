"""The two processes behind `start_node`. Each ends when its parent closes its input, or dies."""

from __future__ import annotations

import json
import os
import runpy
import signal
import sys
from threading import Lock, Thread

from uw_detector.ros.replay import packets
from uw_detector.ros.replay.link import START_SECONDS, DirectLink
from uw_detector.ros.side_node import SideNode
from uw_detector.ros.transport import large_frame_profile
from uw_detector.support import memory


def run_node() -> None:
    def stop_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGTERM)

    Thread(target=stop_with_parent, daemon=True).start()
    runpy.run_module("uw_detector.ros", run_name="__main__")


def run_camera(topic: str) -> None:
    """Publishes the images that come in, and sends the node's results out."""
    out, turn = os.fdopen(os.dup(1), "wb"), Lock()
    os.dup2(2, 1)  # Fast DDS prints its errors there
    memory.reuse_freed_blocks(memory.FRAME)
    os.environ.update(large_frame_profile(os.environ))
    side, links = SideNode("uw_detector_replay"), []

    def tell(kind: int, time: float, data: bytes = b"") -> None:
        with turn:
            packets.write(out, kind, time, data)

    def pass_results_on() -> None:
        links.append(link := DirectLink(side.node, topic, START_SECONDS))
        tell(packets.READY, 0, json.dumps([link.class_names, link.setup]).encode())
        while True:
            data, arrival = link.received.get()
            tell(packets.RESULT, arrival, data)

    Thread(target=pass_results_on, daemon=True).start()
    try:
        while packet := packets.read(sys.stdin.buffer):
            tell(packets.SENT, links[0].send(packet[2]))
    finally:
        side.close()


if __name__ == "__main__":
    run_camera(sys.argv[2]) if sys.argv[1] == "camera" else run_node()
