"""Measures the node from outside, over DDS: python benchmarks/node.py --model bse

A peer is any command that takes ROS arguments, reads raw bgr8 frames on `image`, and answers on
`detections` with a message of any type that starts with the image's header.
"""

from __future__ import annotations

import argparse
import multiprocessing
import os
import shlex
import struct
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic, sleep
from typing import Any

import cv2
import numpy as np
import rclpy
from clips import DATA, free_port, rtp_sender, write_clip
from node_rig import (
    NODE,
    Probe,
    camera_qos,
    cpu_seconds,
    isolate,
    memory,
    running,
)
from std_msgs.msg import Header

from uw_detector import options
from uw_detector.imaging.files import read_image
from uw_detector.ros.images import image_message, jpeg_message
from uw_detector.ros.node.diagnostics import ERROR
from uw_detector.ros.transport import USERS_VARIABLES

BARE = (sys.executable, str(Path(__file__).with_name("node_bare.py")))
NAMESPACES = (f"/bench_{os.getpid()}_{index}" for index in count())
WARM_UP, OVERLOAD = 10, 10


class Link:
    """A camera for one node, which times each frame from its publication to the answer."""

    def __init__(self, probe: Probe, message: Any) -> None:
        self.namespace = next(NAMESPACES)
        self.ages: dict[int, float] = {}
        self._probe, self._message, self._sent = probe, message, list[float]()
        self._publisher = probe.node.create_publisher(
            type(message), f"{self.namespace}/image", camera_qos(reliable=True)
        )

    def send(self) -> int:
        self._message.header.stamp.sec = number = len(self._sent)
        self._sent.append(monotonic())
        self._publisher.publish(self._message)
        return number

    def connect(self, process: Any) -> None:
        """Waits for the first answer."""
        node, topic = self._probe.node, f"{self.namespace}/detections"
        offers = partial(node.get_publishers_info_by_topic, topic)
        self._probe.wait(lambda: offers() or process.poll() is not None, topic)
        if not offers():
            raise SystemExit(f"{shlex.join(process.args)} exited")
        module, _, name = offers()[0].topic_type.replace("/", ".").rpartition(".")
        kind = getattr(import_module(module), name)
        node.create_subscription(kind, topic, self._note, 100, raw=True)
        self._probe.wait(self._publisher.get_subscription_count, "a subscriber")
        for _ in range(600):
            self.send()
            if self._probe.spin(0.1, lambda: self.ages):
                return
        raise SystemExit(f"no answer on {topic}")

    def round_trip(self) -> float:
        number = self.send()
        self._probe.wait(lambda: number in self.ages, "an answer")
        return self.ages[number]

    def _note(self, serialised: bytes) -> None:
        # Left serialised, or a full answer would be charged for this process's time to read it.
        (number,) = struct.unpack_from("<i", serialised, 4)
        self.ages[number] = monotonic() - self._sent[number]


def start(stack: ExitStack, probe: Probe, message: Any, command: Any, **values: Any) -> Any:
    link = Link(probe, message)
    process = stack.enter_context(running(command, link.namespace, **values))
    link.connect(process)
    return link, process


def race(probe: Probe, message: Any, nodes: dict[str, tuple[Any, Any]], frames: int) -> None:
    """The nodes take turns on the same frame, so that the machine's drift hits all alike."""
    with ExitStack() as stack:
        started = [start(stack, probe, message, it, **values) for it, values in nodes.values()]
        times = np.zeros((WARM_UP + frames, len(nodes)))
        shuffled = np.random.default_rng(0).permutation
        for row in times:
            for column in shuffled(len(nodes)):
                sleep(0.01)  # lets the last node's threads come to rest
                row[column] = 1000 * started[column][0].round_trip()
        times = times[WARM_UP:]
        for name, column, (_, process) in zip(nodes, times.T, started, strict=True):
            median, worst = np.percentile(column, [50, 99])
            peak, shared = memory(process.pid, "VmHWM"), memory(process.pid, "RssShmem")
            print(
                f"  {name:<18} median {median:6.2f} ms, p99 {worst:6.2f} ms, "
                f"{np.median(column - times[:, 0]):+6.2f} ms against the first; "
                f"peak memory {peak:.0f} MB, {shared:.0f} MB of it DDS's shared"
            )


def latency(probe: Probe, args: argparse.Namespace, model: dict[str, Any]) -> None:
    print("A raw 1080p frame, from publication to the answer:")
    nodes = {"bare subscriber": (BARE, model), "uw_detector": (NODE, model)}
    nodes["bare, plain malloc"] = BARE, model | {"plain": True}
    nodes |= {name: (shlex.split(command), {}) for name, command in args.peer}
    race(probe, image_message(args.frame, Header()), nodes, args.frames)


def jpeg(probe: Probe, args: argparse.Namespace, model: dict[str, Any]) -> None:
    print("A 1080p JPEG, from publication to the answer:")
    nodes = {
        "bare subscriber": (BARE, model | {"jpeg": True}),
        "uw_detector": (NODE, model),
        "reduce_jpeg:=false": (NODE, model | {"reduce_jpeg": False}),
    }
    race(probe, jpeg_message(args.frame, Header(), 90), nodes, args.frames // 2)


def startup(probe: Probe, args: argparse.Namespace, model: dict[str, Any]) -> None:
    nodes = {"uw_detector": (NODE, model)}
    nodes |= {name: (shlex.split(command), {}) for name, command in args.peer}
    for name, (command, values) in nodes.items():
        seconds = []
        for _ in range(5):
            with ExitStack() as stack:
                message, begin = image_message(args.frame, Header()), monotonic()
                start(stack, probe, message, command, **values)
                seconds.append(f"{monotonic() - begin:.2f}")
        print(f"From starting {name} to its first detection: {', '.join(seconds)} s")


def idle(probe: Probe, args: argparse.Namespace, model: dict[str, Any]) -> None:
    with ExitStack() as stack:
        link, process = start(stack, probe, image_message(args.frame, Header()), NODE, **model)
        cameras, last_frame = probe.watch(link.namespace), monotonic()
        link.round_trip()
        probe.wait(lambda: cameras.get("camera", {}).get("level") == ord(ERROR), "an error")
        print(f"A silent camera shows in /diagnostics after {monotonic() - last_frame:.2f} s")
        before, seconds = cpu_seconds(process.pid), 30  # takes in three lifelines being opened
        probe.spin(seconds)
        print(f"Idle: {(cpu_seconds(process.pid) - before) / seconds:.2%} of a core")


def overload(probe: Probe, args: argparse.Namespace, model: dict[str, Any]) -> None:
    """One thread and a large input, so that this process can outrun the node tenfold."""
    message = image_message(cv2.resize(args.frame, (640, 360)), Header())
    with ExitStack() as stack:
        link, _ = start(stack, probe, message, NODE, **model | {"input_size": 1280, "threads": 1})
        period = min(link.round_trip() for _ in range(WARM_UP)) / OVERLOAD
        first, begin, seconds = link.send(), monotonic(), 5
        for number in range(round(seconds / period)):
            probe.spin(begin + number * period - monotonic())
            last = link.send()
        ages = np.array([age for number, age in link.ages.items() if number > first])
        inference = (monotonic() - begin) / len(ages)
    median, worst = np.percentile(ages / inference, [50, 100])
    print(
        f"Under {(last - first) / len(ages):.0f} times overload, at {1000 * inference:.0f} ms a "
        f"frame, a result's age is {median:.2f} of that (median), and at most {worst:.2f}"
    )


def stream(namespace: str, frame: Any, reliable: bool, profile: bool) -> None:
    """A 30 Hz camera, in a process of its own."""
    for name in () if profile else USERS_VARIABLES:
        os.environ.pop(name, None)
    probe, message, frames = Probe(), image_message(frame, Header()), 150
    publisher = probe.node.create_publisher(
        type(message), f"{namespace}/image", camera_qos(reliable)
    )
    cameras = probe.watch(namespace)

    def received() -> int:
        cameras.clear()
        probe.wait(lambda: cameras, "/diagnostics")
        return int(cameras["camera"]["frames_received"])

    before = received()
    while received() == before:  # discovery must be over on both sides
        publisher.publish(image_message(frame[:8, :8], Header()))
    before, begin = received(), monotonic()
    for number in range(frames):
        sleep(max(0, begin + number / 30 - monotonic()))
        publisher.publish(message)
    probe.spin(0.5)
    print(
        f"  {'reliable' if reliable else 'best-effort'} camera "
        f"{'with' if profile else 'without'} the profile: {received() - before} of {frames}"
    )
    probe.node.destroy_node()
    rclpy.shutdown()


def transport(probe: Probe, args: argparse.Namespace, model: dict[str, Any]) -> None:
    print("Raw 1080p at 30 Hz, frames that reach the node:", flush=True)
    namespace = next(NAMESPACES)
    with running(NODE, namespace, **model):
        for reliable, profile in ((True, True), (False, True), (True, False), (False, False)):
            given = namespace, args.frame, reliable, profile
            camera = multiprocessing.get_context("spawn").Process(target=stream, args=given)
            camera.start()
            camera.join()


def h264(probe: Probe, args: argparse.Namespace, model: dict[str, Any]) -> None:
    namespace, port, seconds = next(NAMESPACES), free_port(), 20
    cameras = probe.watch(namespace)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        clip = write_clip(folder / "a.mp4", seconds=2)
        stack.enter_context(rtp_sender(clip, port))
        node = stack.enter_context(
            running(NODE, namespace, stream=f"udp://127.0.0.1:{port}", **model)
        )
        probe.wait(lambda: cameras.get("camera", {}).get("frames_processed", 0) > 60, "frames")
        first, before = cameras["camera"], cpu_seconds(node.pid)
        probe.spin(seconds)
        cores = (cpu_seconds(node.pid) - before) / seconds
        done, came = (
            cameras["camera"][it] - first[it] for it in ("frames_processed", "frames_received")
        )
        rate = 8e-6 * clip.stat().st_size / 2
    print(f"1080p H.264, {rate:.0f} Mbit/s: {done:.0f} of {came:.0f} frames, {cores:.2f} cores")


MEASURES: dict[str, Callable[..., None]] = {
    it.__name__: it for it in (latency, jpeg, startup, idle, overload, transport, h264)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--model", default=options.DEFAULT_MODEL)
    add("--backend", choices=options.BACKENDS, default=options.AUTO)
    add("--input-size", type=int, default=options.DEFAULT_INPUT_SIZE)
    add("--image", type=Path, default=DATA / "frames" / "001026.jpg", help="resized to 1080p")
    add("--frames", type=int, default=200, help="timed for each node")
    add("--peer", nargs=2, action="append", default=[], metavar=("NAME", "COMMAND"))
    add("--only", nargs="+", choices=MEASURES, default=list(MEASURES))
    args = parser.parse_args()
    args.frame = cv2.resize(read_image(args.image), (1920, 1080))
    isolate()
    probe = Probe()
    model = {"model": args.model, "backend": args.backend, "input_size": args.input_size}
    for name in args.only:
        MEASURES[name](probe, args, model)
    probe.node.destroy_node()
    rclpy.shutdown()


if __name__ == "__main__":
    main()
