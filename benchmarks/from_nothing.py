"""Trains from nothing against the clock, and scores on the test split.

    python benchmarks/from_nothing.py DATASET --minutes 15
    python benchmarks/from_nothing.py DATASET --minutes 60 --peer PEER_ENVIRONMENT/bin/python

The peer is scored at its training size and at 640.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from peer_worker import OFFLINE
from scores import evaluate
from training import write_for_peer

from uw_detector.datasets import load_dataset

PEER, PEER_SIZE = Path(__file__).with_name("from_nothing_peer.py"), 416


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--minutes", type=float, required=True)
    parser.add_argument("--model", default="swift")
    parser.add_argument("--peer", metavar="PYTHON", help="train Ultralytics' YOLOv10n instead")
    args = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if args.peer:
            write_for_peer(load_dataset(args.data, "train"), folder)
            command = [args.peer, PEER, folder, PEER_SIZE, args.minutes]
        else:
            command = [sys.executable, "-m", "uw_detector", "train", "--data", args.data]
            command += ["--model", args.model, "--minutes", args.minutes, "--out", folder]
        start = perf_counter()
        subprocess.run(list(map(str, command)), env=os.environ | OFFLINE, check=True)
        minutes = (perf_counter() - start) / 60
        for size in (PEER_SIZE, 640) if args.peer else (640,):
            options = "--split=test", f"--model={folder / 'model.onnx'}", f"--input-size={size}"
            ap50 = evaluate(args.data, *options)["ap50"]
            print(f"After {minutes:.1f} minutes in all, AP50 is {ap50:.3f} at {size}")


if __name__ == "__main__":
    main()
