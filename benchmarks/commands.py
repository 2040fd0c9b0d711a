"""Times whole jobs beside Ultralytics' fastest set-up: YOLO26n, int8, OpenVINO.

    python benchmarks/commands.py PEER_ENVIRONMENT/bin/python

A 1080p H.264 file goes to CSV, start-up included. A 15 MP mosaic is tiled by us and by SAHI.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import cv2
import numpy as np
from clips import DATA, write_clip
from peer_worker import OFFLINE
from stills import SIDE, mosaic

from uw_detector import Detections, Detector

PEER = Path(__file__).with_name("commands_peer.py")


def output_of(*command: object) -> str:
    words, environment = list(map(str, command)), os.environ | OFFLINE
    return subprocess.check_output(words, env=environment, text=True, stderr=subprocess.DEVNULL)


def show(job: str, ours: list[float], peers: list[float]) -> None:
    """The first round fills the caches."""
    our, peer = np.median(ours[1:]), np.median(peers[1:])
    print(f"{job}: {our:.2f} s against {peer:.2f} s, {peer / our:.2f} times as fast", flush=True)


def video(args: argparse.Namespace, folder: Path) -> None:
    clip, table = write_clip(folder / "a.mp4", args.seconds), folder / "a.csv"
    detect = sys.executable, "-m", "uw_detector", "detect", clip, "--model", args.model
    commands = [
        (*detect, "--csv", table, "--overwrite"),
        (args.peer_python, PEER, args.folder, clip, table),
    ]
    times: list[list[float]] = [[], []]
    for _ in range(args.rounds + 1):
        for command, seconds in zip(commands, times, strict=True):
            start = perf_counter()
            output_of(*command)
            seconds.append(perf_counter() - start)
    show(f"{args.seconds} s of video to CSV", *times)


def still(args: argparse.Namespace, folder: Path) -> None:
    paths = sorted((DATA / "urpc" / "images" / "test").iterdir())[:: SIDE + 1][: SIDE**2]
    image, _ = mosaic([(cv2.imread(str(path)), Detections()) for path in paths])
    np.save(file := folder / "still.npy", image)
    detector, ours = Detector(args.model), []
    for _ in range(args.rounds + 2):
        start = perf_counter()
        detector(image)
        ours.append(perf_counter() - start)
    answer = output_of(args.peer_python, PEER, args.folder, file, args.rounds + 2)
    show("A 15 MP still, in memory", ours, json.loads(answer.splitlines()[-1]))


def main() -> None:
    jobs = {"video": video, "still": still}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer_python", help="a Python with ultralytics, openvino, nncf and sahi")
    parser.add_argument("--model", default="swift")
    parser.add_argument("--folder", type=Path, default=Path("runs/peers"), help="for the exports")
    parser.add_argument("--seconds", type=int, default=20, help="of video")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--only", nargs="+", choices=jobs, default=list(jobs))
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as folder:
        for name in args.only:
            jobs[name](args, Path(folder))


if __name__ == "__main__":
    main()
