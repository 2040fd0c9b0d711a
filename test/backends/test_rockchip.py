"""The RKNN export and backend, on stand-ins for Rockchip's toolkit and NPU runtime.

No NPU runs here. The stand-ins keep the real calls' signatures and ways of failing, and run the
graph that the toolkit is given in float, on ONNX Runtime. So these tests cover our side alone.
benchmarks/rknn_accuracy.py runs the real toolkit.
"""

import gc
import logging
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import onnxruntime
import pytest
from labelled_sets import write_duo

from uw_detector import Detector, UwDetectorError
from uw_detector.backends.onnx_runtime import OnnxBackend
from uw_detector.backends.rockchip import signature_text
from uw_detector.backends.rockchip_export import export_rknn, wide_shape
from uw_detector.cli import main
from uw_detector.export.onnx_file import store_in_half_precision, trace
from uw_detector.model.info import ModelInfo, Signature
from uw_detector.nets.architectures import build_network

NAMES = ('sea "star"', "海胆", "scallop")
SHAPE = (64, 96)
FRAME = np.random.default_rng(0).integers(0, 256, (*SHAPE, 3), np.uint8)


class StandInToolkit:
    def config(self, *, custom_string, **settings):
        self.text = custom_string
        return 0

    def load_onnx(self, model):
        self.graph = Path(model).read_bytes()
        return 0

    def build(self, dataset):
        listing = Path(dataset)
        type(self).calibration = [np.load(listing.parent / n) for n in listing.read_text().split()]
        return 0

    def export_rknn(self, export_path):
        Path(export_path).write_bytes(b"RKNN\0" + self.text.encode() + b"\0" + self.graph)
        return 0

    def release(self):
        pass


class StandInNpu:
    def load_rknn(self, path):
        self.session = onnxruntime.InferenceSession(Path(path).read_bytes().split(b"\0", 2)[2])
        return 0

    def init_runtime(self):
        return 0

    def inference(self, inputs, data_format):
        assert (inputs[0].dtype, data_format) == (np.uint8, ["nhwc"])
        planes = inputs[0].transpose(0, 3, 1, 2).astype(np.float32)
        return self.session.run(None, {self.session.get_inputs()[0].name: planes})

    def release(self):
        pass


@pytest.fixture(autouse=True)
def _stand_ins(monkeypatch):
    monkeypatch.setitem(sys.modules, "rknn.api", SimpleNamespace(RKNN=StandInToolkit))
    monkeypatch.setitem(sys.modules, "rknnlite.api", SimpleNamespace(RKNNLite=StandInNpu))


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    model = trace(build_network("swift", len(NAMES)), ModelInfo("swift", NAMES, nms_iou=0.5))
    store_in_half_precision(model)
    path = tmp_path_factory.mktemp("rknn") / "swift.onnx"
    onnx.save(model, path)
    return path


@pytest.fixture
def exported(source, tmp_path):
    export_rknn(source, tmp_path / "swift.rknn", [FRAME, FRAME[:32]], SHAPE)
    return tmp_path / "swift.rknn"


def test_the_cut_graph_gives_the_outputs_of_the_whole(source, exported):
    wanted = OnnxBackend(source, "cpu", "fp32", 1)(FRAME[None])
    for got, expected in zip(Detector(exported).backend(FRAME[None]), wanted, strict=True):
        np.testing.assert_allclose(got, expected, atol=1e-5)


def test_the_file_alone_describes_the_model(exported):
    detector = Detector(exported, score_threshold=0)
    assert detector.class_names == NAMES
    assert "on rknn (npu, int8) at input size 96" in str(detector)
    assert len(detector(np.zeros((500, 100, 3), np.uint8)))


def test_calibration_sees_letterboxed_bgr_planes(exported):
    whole, half = (planes[0].transpose(1, 2, 0) for planes in StandInToolkit.calibration)
    assert (whole == FRAME).all()
    assert (half[:32] == FRAME[:32]).all()
    assert (half[32:] == 114).all()


@pytest.mark.parametrize(("size", "shape"), [(640, (384, 640)), (416, (256, 416)), (64, (64, 64))])
def test_the_fixed_shape_suits_a_wide_frame(size, shape):
    assert wide_shape(size) == shape


@pytest.mark.parametrize("call", ["config", "load_onnx", "build", "export_rknn"])
def test_a_failed_export_keeps_the_old_file(source, exported, monkeypatch, call):
    before = exported.read_bytes()
    monkeypatch.setattr(StandInToolkit, call, lambda *_, **__: -1)
    with pytest.raises(UwDetectorError, match="rknn-toolkit2 failed"):
        export_rknn(source, exported, [FRAME], SHAPE)
    assert [path.read_bytes() for path in exported.parent.iterdir()] == [before]


def test_a_crash_of_the_toolkit_is_told_in_one_line(source, tmp_path, monkeypatch):
    def crash(*_, **__):
        raise ValueError("Traceback (most recent call last):\n  File x\nKeyError: 'TopK'\n")

    monkeypatch.setattr(StandInToolkit, "build", crash)
    with pytest.raises(UwDetectorError, match=r"^cannot convert .* NPU: KeyError: 'TopK'$"):
        export_rknn(source, tmp_path / "x.rknn", [FRAME], SHAPE)


def test_a_foreign_graph_is_refused(blob_model, tmp_path):
    with pytest.raises(UwDetectorError, match="float ONNX file from `uw-detector export`"):
        export_rknn(blob_model, tmp_path / "x.rknn", [FRAME], SHAPE)


@pytest.mark.parametrize("length", [0, 10, 100])
def test_a_file_without_our_signature_is_refused(exported, length):
    exported.write_bytes(exported.read_bytes()[:length])
    with pytest.raises(UwDetectorError, match=re.escape("export --format rknn")):
        Detector(exported)


@pytest.mark.parametrize(
    ("call", "result", "message"),
    [
        ("load_rknn", -1, "librknnrt.so"),
        ("init_runtime", -1, "librknnrt.so"),
        ("inference", None, "the NPU failed"),
    ],
)
def test_the_runtime_s_silent_faults_are_errors(exported, monkeypatch, call, result, message):
    monkeypatch.setattr(StandInNpu, call, lambda *_, **__: result)
    with pytest.raises(UwDetectorError, match=message):
        Detector(exported)


def test_a_dropped_model_frees_the_npu(exported, monkeypatch):
    released = []
    monkeypatch.setattr(StandInNpu, "release", lambda _: released.append(True))
    detector = Detector(exported)
    assert not released
    del detector
    gc.collect()
    assert released == [True]


def test_logging_keeps_its_level_names(exported, monkeypatch):
    def rename_levels(_):
        monkeypatch.setattr(logging, "_nameToLevel", {"W": logging.WARNING})
        monkeypatch.setattr(logging, "_levelToName", {logging.WARNING: "W"})

    monkeypatch.setattr(StandInNpu, "__init__", rename_levels)
    Detector(exported)
    assert logging.Handler("WARNING").level == logging.WARNING
    assert logging.getLevelName(logging.WARNING) == "WARNING"


def test_fifty_class_names_fit_and_too_many_are_refused():
    def text(count):
        letters = np.random.default_rng(0).choice(list("abcdefghijklmnopqrstuvwxyz"), (count, 10))
        info = ModelInfo("swift", tuple(map("".join, letters)))
        return signature_text(Signature(info.to_metadata(), (1, 384, 640, 3)))

    assert len(text(50)) < 1024
    with pytest.raises(UwDetectorError, match="no room for its class names"):
        text(200)


def test_the_command_exports_at_the_size_given(source, tmp_path, capsys):
    data, out = write_duo(tmp_path / "data", "train"), tmp_path / "board.rknn"
    command = ["export", str(source), "--format=rknn", f"--data={data}", f"--out={out}"]
    assert main([*command, "--precision=fp32"]) == 1
    assert "always int8" in capsys.readouterr().err
    assert main([*command, "--input-size=128"]) == 0
    assert Detector(out).backend.signature.input_shape == (1, 96, 128, 3)


def test_a_missing_toolkit_is_sent_to_its_own_environment(source, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "rknn.api", None)
    with pytest.raises(UwDetectorError, match="rknn-toolkit2, in an environment of its own"):
        export_rknn(source, tmp_path / "x.rknn", [FRAME], SHAPE)
