"""A long run of the node, with broken frames mixed in and cameras killed and restarted.

It passes if the node never stops answering, answers no broken frame, exits cleanly, and keeps
its private memory within 5% of what it was after the first fifth of the run.
"""

from __future__ import annotations

import argparse
import multiprocessing
import os
import sys
from collections import Counter
from contextlib import suppress
from itertools import count, cycle
from pathlib import Path
from time import monotonic, sleep
from typing import Any

import cv2
import numpy as np
import rclpy
from node_rig import DATA, NODE, Probe, camera_qos, isolate, memory, running
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import Header
from tqdm import tqdm
from vision_msgs.msg import Detection2DArray

from uw_detector import options
from uw_detector.imaging.files import read_image
from uw_detector.ros.images import image_message, jpeg_message

CAMERAS = ("raw", "jpeg")
BROKEN = "broken"
MEMORY = {"private": "RssAnon", "shared": "RssShmem", "files": "RssFile", "resident": "VmRSS"}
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
    for camera in CAMERAS:
        frames = messages(camera, picture)
        topic = f"{namespace}/{camera}/image"
        publisher = node.create_publisher(type(frames[0]), topic, camera_qos(reliable))
        streams.append((publisher, cycle(frames)))
    for publisher, frames in cycle(streams):
        publisher.publish(next(frames))
        sleep(1 / rate)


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


def soak(args: argparse.Namespace, picture: Any) -> list[str]:
    """The checks that failed."""
    probe, namespace, answers = Probe(), f"/soak_{os.getpid()}", Counter[str]()
    cameras = probe.watch(namespace)
    for camera in CAMERAS:
        probe.node.create_subscription(
            Detection2DArray,
            f"{namespace}/{camera}/detections",
            lambda serialised: answers.update(
                [BROKEN if BROKEN.encode() in serialised else "good"]
            ),
            100,
            raw=True,
        )
    annotated = f"{namespace}/jpeg/annotated_image/compressed"
    probe.node.create_subscription(CompressedImage, annotated, lambda _: None, 1, raw=True)

    def total(*outcomes: str) -> int:
        return int(sum(it[f"frames_{name}"] for it in cameras.values() for name in outcomes))

    parameters = {name: vars(args)[name] for name in ("model", "backend", "input_size", "threads")}
    samples, begin, done = [], monotonic(), 0
    with (
        running(NODE, namespace, cameras=",".join(CAMERAS), **parameters) as node,
        tqdm(total=args.frames, unit="frame", disable=None) as bar,
    ):
        for life in range(1, args.restarts + 2):
            given = namespace, picture, args.rate, life % 2 == 0
            camera = multiprocessing.get_context("spawn").Process(target=play, args=given)
            camera.start()
            try:
                stalled = count()
                while done < args.frames * life / (args.restarts + 1):
                    before = answers["good"]
                    probe.spin(1)
                    if node.poll() is not None:
                        return [f"the node exited with status {node.returncode}"]
                    if answers["good"] > before:
                        stalled = count()
                    elif next(stalled) > PATIENCE:
                        cameras.clear()
                        probe.spin(3)
                        return [
                            f"the node stopped answering after {done} frames. The camera is "
                            f"{'running' if camera.is_alive() else 'dead'}, and /diagnostics "
                            f"says {cameras or 'nothing'}"
                        ]
                    done = total("processed", "bad")
                    bar.update(done - bar.n)
                    if done >= WARM_UP * args.frames:
                        samples.append([memory(node.pid, kind) for kind in MEMORY.values()])
            finally:
                kill(camera)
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
    add("--model", default=options.DEFAULT_MODEL)
    add("--backend", default="auto")
    add("--input-size", type=int, default=256)
    add("--threads", type=int, default=1)
    add("--frames", type=int, default=100_000, help="that the node must decode or refuse")
    add("--restarts", type=int, default=19)
    add("--rate", type=float, default=300, help="frames a second, over both cameras")
    add("--size", type=int, nargs=2, default=(320, 184), metavar=("WIDTH", "HEIGHT"))
    add("--image", type=Path, help="default: a frame from the data folder, or else noise")
    args = parser.parse_args()
    image = args.image or min(DATA.glob("frames/*.jpg"), default=None)
    noise = np.random.default_rng(0).integers(0, 256, (18, 32, 3), np.uint8)
    isolate()
    failures = soak(args, cv2.resize(read_image(image) if image else noise, args.size))
    print("FAILED: " + "; ".join(failures) if failures else "Passed")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
