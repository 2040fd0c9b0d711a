"""replay.launch.py, with the real `ros2 bag play` where rosbag2 is installed."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from sample_bags import write_blob_dataset

from uw_detector.cli import main

pytest.importorskip("launch_ros", reason="launch_ros is not installed")

STAND_IN = Path(__file__).with_name("bag_play_stand_in.py")


@pytest.fixture
def launch(ros, tmp_path):
    data, bag = write_blob_dataset(tmp_path / "blobs"), tmp_path / "my bag"
    main(["make-bag", str(data), "--out", str(bag), "--storage", "sqlite3", "--fps", "4"])
    environment = dict(os.environ)
    if not find_spec("ros2bag"):
        stand_in = shlex.join([sys.executable, str(STAND_IN)])
        (tmp_path / "ros2").write_text(f'#!/bin/sh\nshift 2\nexec {stand_in} "$@"\n')
        (tmp_path / "ros2").chmod(0o755)
        environment["PATH"] = f"{tmp_path}:{environment['PATH']}"
    command = [shutil.which("ros2"), "launch", "uw_detector", "replay.launch.py", f"bag:={bag}"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return lambda *arguments: subprocess.run(
        [*command, *arguments], env=environment, cwd=tmp_path, timeout=120, **pipes
    )


def test_a_labelled_bag_is_played_and_scored(launch, blob_model, tmp_path, capsys):
    run = launch(f"model:={blob_model}")
    assert run.returncode == 0, run.stdout
    assert "Latency from frame to result: p50" in run.stdout
    dropped = int(re.search(r"dropped (\d+) of 10 frames", run.stdout)[1])
    main(
        [
            "evaluate",
            str(tmp_path / "my bag"),
            "--model",
            str(blob_model),
            "--score-threshold=0.001",
        ]
    )
    live, offline = (
        re.search(r"\ball +(\d+) .* ([\d.]+) +([\d.]+) +[\d.]+ +\d+$", text, re.MULTILINE).groups()
        for text in (run.stdout, capsys.readouterr().out)
    )
    assert live[0] == offline[0]  # the labels
    # A busy machine may drop frames, and each has at most two objects.
    lost = round((float(offline[2]) - float(live[2])) * int(live[0]))
    assert 0 <= lost <= 2 * dropped < 20


def test_a_model_that_cannot_load_ends_the_launch(launch):
    run = launch("model:=absent.onnx")
    assert run.returncode == 1
    assert "absent.onnx does not exist" in run.stdout
