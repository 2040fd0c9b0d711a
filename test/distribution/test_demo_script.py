"""`scripts/demo`, as a user runs it: a real node in a second process."""

import os
import re
import sys
from pathlib import Path

import cv2
import pytest
from blob_model import blob_image

from uw_detector.recordings import open_recording

pytestmark = pytest.mark.skipif(
    not Path(sys.prefix, "ros").is_file(), reason="needs the environment of scripts/setup"
)


@pytest.fixture
def demo(repository, run, tmp_path):
    def play(*arguments, data):
        environment = os.environ | {"UW_DETECTOR_VENV": sys.prefix, "UW_DETECTOR_DATA": str(data)}
        return run(repository / "scripts" / "demo", *arguments, cwd=tmp_path, env=environment)

    return play


def test_plays_a_source_and_saves_it_annotated(demo, blob_model, tmp_path):
    image = blob_image([(1, 64, 96), (1, 320, 96), (3, 128, 256)])
    cv2.imwrite(str(tmp_path / "my frame.png"), image)
    said = demo("my frame.png", "--model", blob_model, "--annotated", "out.png", data="none")
    assert "2 echinus, 1 starfish" in said
    assert "synthetic" not in said
    assert (cv2.imread(str(tmp_path / "out.png")) != image).any()


def test_without_data_it_finds_animals_on_a_seabed_that_it_calls_synthetic(demo, tmp_path):
    said = demo("--frames", 4, "--annotated", "out.mp4", data="none")
    assert "synthetic" in said
    assert re.search(r"\d+ echinus", said)
    assert re.search(r"median [\d.]+ ms", said)
    assert open_recording(tmp_path / "out.mp4").length == 4


def test_with_data_it_finds_animals_in_test_frames(demo, data):
    said = demo("--frames", 4, "--annotated", "out.mp4", data=data)
    assert "URPC test frames" in said
    assert re.search(r"\d+ echinus", said)
