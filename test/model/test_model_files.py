import json
import subprocess
import sys

import cv2
import numpy as np
import onnx
import pytest

from uw_detector import Detector, UwDetectorError
from uw_detector.cli import main
from uw_detector.model.catalog import SHIPPED_FOLDER, find_model
from uw_detector.model.info import ModelInfo

# As release 0.1 wrote it. It must open in every later one.
FORMAT_1 = (
    '{"format_version": 1, "architecture": "bse", "class_names": ["a", "b"], "head": "one-to-one", '
    '"score_threshold": 0.3, "nms_iou": 0.6, "precision": "float", "input": "uint8 NHWC BGR", '
    '"output": "logits, distances", "training": {"seed": 0}}'
)


def test_format_1_opens():
    info = ModelInfo.from_metadata({"uw_detector": FORMAT_1})
    assert info == ModelInfo("bse", ("a", "b"), "one-to-one", 0.3, 0.6, training={"seed": 0})


def test_a_name_may_be_typed_loosely():
    assert find_model(" BSE ") == find_model("bse")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("bes", "unknown model 'bes': give one of bse"),
        ("", "unknown model"),
        ("gone.onnx", "gone.onnx does not exist"),
        ("best.pt", "yolo export model=best.pt format=onnx"),
    ],
)
def test_a_model_that_cannot_be_found(model, message):
    with pytest.raises(UwDetectorError, match=message):
        Detector(model)


@pytest.mark.parametrize(
    ("name", "backend"), [("bse.onnx", "auto"), ("bse.onnx", "onnx"), ("bse.safetensors", "auto")]
)
@pytest.mark.parametrize("length", [0, 100_000])
def test_a_damaged_model_gets_one_line(name, backend, length, tmp_path, capfd):
    (tmp_path / name).write_bytes((SHIPPED_FOLDER / name).read_bytes()[:length])
    cv2.imwrite(str(tmp_path / "frame.png"), np.zeros((2, 2, 3), np.uint8))
    arguments = ["--model", str(tmp_path / name), "--backend", backend]
    assert main(["detect", str(tmp_path), *arguments]) == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert f"cannot load the model {tmp_path / name}" in line


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 4}, "upgrade uw_detector"),
        ({"class_names": None}, "metadata is missing or damaged"),
        ({"class_names": ["one"]}, "4 classes, but names 1"),
    ],
)
def test_metadata_that_cannot_be_trusted(changes, message, blob_model, tmp_path):
    model = onnx.load(blob_model)
    (entry,) = model.metadata_props
    entry.value = json.dumps({**json.loads(entry.value), **changes})
    onnx.save(model, tmp_path / "edited.onnx")
    with pytest.raises(UwDetectorError, match=message):
        Detector(tmp_path / "edited.onnx")


def test_running_on_the_cpu_loads_neither_torch_nor_telemetry():
    program = (
        "import os, sys, uw_detector; os.environ.pop('ORT_DISABLE_TELEMETRY', None);"
        "uw_detector.Detector(device='cpu');"
        "assert not {'torch', 'openvino_telemetry'} & set(sys.modules);"
        "assert os.environ['ORT_DISABLE_TELEMETRY'] == '1'"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
