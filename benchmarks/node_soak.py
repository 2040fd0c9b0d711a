"""A long run of the node, with broken frames mixed in and cameras killed and restarted.

Two cameras are topics, and the third is an RTP stream whose packets are lost and corrupted. It
passes if the node answers every camera, its services and its altimeter after each kill, answers no
broken frame, exits cleanly, and keeps its private memory within 5% of what it was after the first
fifth of the run.
"""

from __future__ import annotations

import argparse
import multiprocessing
import os
import random
import sys
from collections import Counter
from contextlib import ExitStack, closing, suppress
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic, sleep
from typing import Any

import cv2
import numpy as np
import rclpy
from lifecycle_msgs.srv import GetState
from node_rig import NODE, Probe, camera_qos, isolate, memory, running
from seabed import seabed_frames
from senders import free_port, relay, rtp_sender, write_clip
from sensor_msgs.msg import CameraInfo, CompressedImage, Range
from std_msgs.msg import Header
from tqdm import tqdm
from vision_msgs.msg import Detection2DArray, Detection3DArray

from uw_detector.imaging.files import read_image
from uw_detector.ros.images import image_message, jpeg_message
from uw_detector.ros.side_node import SideNode

TOPICS = ("raw", "jpeg")
CAMERAS = (*TOPICS, "stream")
BROKEN = "broken"
MEMORY = {"private": "RssAnon", "shared": "RssShmem", "files": "RssFile", "resident": "VmRSS"}
EMPTY_BYTES = 200  # a result with any position is longer
WARM_UP, TOLERANCE, PATIENCE = 0.2, 0.05, 60


def messages(camera: str, picture: Any) -> list[Any]:
    """Good frames of two sizes, with about one in ten broken."""
    images = [picture, cv2.resize(picture, None, fx=0.5, fy=0.75)] * 18
    if camera == "jpeg":
        frames = [jpeg_message(image, Header(), 80) for image in images]
        data = frames[0].data
        faults = [("data", data[: len(data) // 2]), ("data", data[:0]), ("data", data[99:])]
        faults.append(("format", "16UC1; compressedDepth"))
    else:
        frames = [image_message(image, Header()) for image in images]
        for frame, encoding in zip(frames, cycle(["bgr8", "8UC3", "rgb8", "yuyv", "mono16"])):
            frame.encoding = encoding
        faults = [("data", frames[0].data[:99]), ("width", 2**31), ("step", 1), ("encoding", "?")]
    for frame, (name, value) in zip(frames[::9], faults, strict=True):
        frame.header.frame_id = BROKEN
        setattr(frame, name, value)
    return frames


def play(namespace: str, picture: Any, rate: float, reliable: bool) -> None:
    node = Probe().node
    streams = []
    for camera in TOPICS:
        frames = messages(camera, picture)
        topic = f"{namespace}/{camera}/image"
        publisher = node.create_publisher(type(frames[0]), topic, camera_qos(reliable))
        streams.append((publisher, cycle(frames)))
    height, width, _ = picture.shape
    matrix = np.array([width, 0, width / 2, 0, width, height / 2, 0, 0, 1], float)
    sensors = {
        "range": Range(range=1.0, max_range=9.0),
        "stream/camera_info": CameraInfo(width=width, height=height, k=matrix),
    }
    beside = {
        node.create_publisher(type(it), f"{namespace}/stream/{name}", 1): it
        for name, it in sensors.items()
    }
    for number, (publisher, frames) in enumerate(cycle(streams)):
        publisher.publish(next(frames))
        for sensor, reading in beside.items() if number % 20 == 0 else ():
            sensor.publish(reading)
        sleep(1 / rate)


def spoil(datagram: bytes) -> list[bytes]:
    """Loses one in 300, and corrupts as many."""
    luck, place = random.random(), random.randrange(len(datagram))
    if luck < 1 / 300:
        return [datagram[:place] + random.randbytes(8) + datagram[place + 8 :]]
    return [] if luck < 2 / 300 else [datagram]


def kill(process: Any) -> None:
    """As a crash would. Fast DDS then leaves its segment in /dev/shm, so this removes it."""
    held = []
    for descriptor in Path(f"/proc/{process.pid}/fd").iterdir():
        with suppress(OSError):
            held.append(descriptor.readlink())
    process.kill()
    process.join()
    for lock in held:
        if lock.match("/dev/shm/fast*_el") and "port" not in lock.name:
            lock.with_name(lock.name.removesuffix("_el")).unlink(missing_ok=True)
            lock.unlink(missing_ok=True)


def soak(args: argparse.Namespace, picture: Any, clip: Path) -> list[str]:
    """The checks that failed."""
    probe, namespace, answers = Probe(), f"/soak_{os.getpid()}", Counter[str]()
    cameras, port = probe.watch(namespace), free_port()
    for camera in CAMERAS:
        probe.node.create_subscription(
            Detection2DArray,
            f"{namespace}/{camera}/detections",
            lambda data, camera=camera: answers.update([BROKEN if b"broken" in data else camera]),
            100,
            raw=True,
        )
    probe.node.create_subscription(
        Detection3DArray,
        f"{namespace}/stream/detections_3d",
        lambda data: answers.update(["altimeter"] if len(data) > EMPTY_BYTES else []),
        100,
        raw=True,
    )
    annotated = f"{namespace}/jpeg/annotated_image/compressed"
    probe.node.create_subscription(CompressedImage, annotated, lambda _: None, 1, raw=True)

    def total(*outcomes: str) -> int:
        return int(sum(it[f"frames_{name}"] for it in cameras.values() for name in outcomes))

    parameters = {name: vars(args)[name] for name in ("model", "backend", "input_size", "threads")}
    parameters |= {"cameras": f"raw,jpeg,stream=udp://127.0.0.1:{port}"}
    parameters |= {"position": "range", "camera_tilt": 90}
    samples, begin, done = [], monotonic(), 0
    with (
        running(NODE, namespace, **parameters) as node,
        relay(port, spoil) as spoiled,
        tqdm(total=args.frames, unit="frame", disable=None) as bar,
    ):
        for life in range(1, args.restarts + 2):
            given = namespace, picture, args.rate, life % 2 == 0
            camera = multiprocessing.get_context("spawn").Process(target=play, args=given)
            camera.start()
            with ExitStack() as stack:
                stack.callback(kill, camera)
                stack.enter_context(rtp_sender(clip, spoiled, speed=args.rate / 30))
                # A client of a new participant: an old one may keep a way in that others lack.
                caller = stack.enter_context(closing(SideNode("caller"))).node
                client = caller.create_client(GetState, f"{namespace}/uw_detector/get_state")
                heard = dict.fromkeys((*CAMERAS, "altimeter", "service"), monotonic())
                start = monotonic()
                while (
                    done < args.frames * life / (args.restarts + 1) or min(heard.values()) < start
                ):
                    before, last = answers.copy(), client.call_async(GetState.Request())
                    probe.spin(1)
                    answers["service"] += last.done()
                    client.remove_pending_request(last)
                    heard |= dict.fromkeys((answers - before).keys() & heard.keys(), monotonic())
                    if node.poll() is not None:
                        return [f"the node exited with status {node.returncode}"]
                    if deaf := [name for name in heard if monotonic() - heard[name] > PATIENCE]:
                        return [f"after {done} frames, no answer for {deaf}: {cameras}"]
                    done = total("processed", "bad")
                    bar.update(done - bar.n)
                    if done >= WARM_UP * args.frames:
                        samples.append([memory(node.pid, kind) for kind in MEMORY.values()])
    probe.node.destroy_node()
    rclpy.shutdown()
    print(
        f"{done} frames in {monotonic() - begin:.0f} s, {total('bad')} of them broken, "
        f"with {args.restarts} camera restarts; {total('dropped')} more were dropped for newer ones"
    )
    used = dict(zip(MEMORY, np.transpose(samples), strict=True))
    drift = {name: np.abs(sizes / sizes[0] - 1).max() for name, sizes in used.items()}
    for name, sizes in used.items():
        print(
            f"Memory after warm-up, {name}: {sizes[0]:.1f} MB at first, {sizes[-1]:.1f} at last, "
            f"from {sizes.min():.1f} to {sizes.max():.1f}, so within {drift[name]:.1%}"
        )
    # Resident memory includes libraries, which the kernel may page out, and the camera's segment.
    # Those come and go, but a leak would raise the floor.
    tenth = max(1, len(samples) // 10)
    growth = used["resident"][-tenth:].min() / used["resident"][:tenth].min() - 1
    checks = {
        f"private memory moved by more than {TOLERANCE:.0%}": drift["private"] > TOLERANCE,
        f"resident memory grew by more than {TOLERANCE:.0%}": growth > TOLERANCE,
        "a broken frame was answered": answers[BROKEN],
        "the detector failed on a frame": total("failed"),
        "the node did not exit cleanly": node.returncode,
    }
    return [text for text, failed in checks.items() if failed]


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    add = parser.add_argument
    add("--model", default="swift")
    add("--backend", default="auto")
    add("--input-size", type=int, default=128)
    add("--threads", type=int, default=1)
    add("--frames", type=int, default=300_000, help="that the node must decode or refuse")
    add("--restarts", type=int, default=19)
    add("--rate", type=float, default=90, help="frames a second: of the stream, and of the topics")
    add("--size", type=int, nargs=2, default=(256, 144), metavar=("WIDTH", "HEIGHT"))
    add("--image", type=Path, help="with animals in it (default: a drawn seabed)")
    args = parser.parse_args()
    # A quarter, whose animals are large enough for the input size.
    image = read_image(args.image) if args.image else next(seabed_frames(1))[360:, :640]
    picture = cv2.resize(image, args.size)
    isolate()
    with TemporaryDirectory() as folder:
        moving = [np.roll(picture, 2 * step, axis=1) for step in range(60)]
        failures = soak(args, picture, write_clip(Path(folder, "a.mp4"), moving, crf=20))
    print("FAILED: " + "; ".join(failures) if failures else "Passed")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
