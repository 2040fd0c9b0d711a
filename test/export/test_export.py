from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest
from agreement import assert_same_boxes, val_frames

from uw_detector import Detector, UwDetectorError
from uw_detector.backends.onnx_runtime import OnnxBackend
from uw_detector.backends.weights import load_weights
from uw_detector.cli import main
from uw_detector.export import onnx_file as export
from uw_detector.export.int8 import export_int8, widen_stem
from uw_detector.model.catalog import SHIPPED_FOLDER, shipped_models
from uw_detector.model.info import ModelInfo


def info_of(path):
    return ModelInfo.from_metadata(
        {entry.key: entry.value for entry in onnx.load(path).metadata_props}
    )


def test_the_shipped_models_fit_in_40_mb():
    assert sum(path.stat().st_size for path in SHIPPED_FOLDER.iterdir()) < 40e6


@pytest.mark.parametrize("backend", ["torch", "openvino"])
@pytest.mark.parametrize("model", shipped_models())
def test_backends_agree_to_a_pixel(model, backend, data):
    if backend == "openvino":
        pytest.importorskip("uw_detector.backends.open_vino", exc_type=ModuleNotFoundError)
    first, second = (
        Detector(model, backend=name, device="cpu", precision="fp32") for name in (backend, "onnx")
    )
    stated = [ModelInfo.from_metadata(it.backend.signature.metadata) for it in (first, second)]
    assert stated[0] == stated[1]
    assert_same_boxes(first, second, data)


@pytest.mark.parametrize("name", shipped_models())
def test_a_shipped_file_suits_old_runtimes_and_tensorrt_and_names_no_folder(name):
    model = onnx.load(SHIPPED_FOLDER / f"{name}.onnx")
    assert (model.ir_version, [it.version for it in model.opset_import]) == (8, [18])
    assert [node.op_type for node in model.graph.node if "image" in node.input] == ["Cast"]
    assert b"uw_detector/" not in model.SerializeToString()


@pytest.mark.parametrize("name", shipped_models())
def test_the_widened_stem_gives_the_same_outputs(name, tmp_path):
    model = onnx.load(SHIPPED_FOLDER / f"{name}.onnx")
    onnx.save(model, tmp_path / "plain")
    widen_stem(model)
    onnx.save(model, tmp_path / "wide")
    image = np.random.default_rng(0).integers(0, 256, (1, 64, 96, 3), np.uint8)
    plain, wide = (OnnxBackend(tmp_path / it, "cpu", "fp32", 1) for it in ("plain", "wide"))
    for wanted, found in zip(plain(image), wide(image), strict=True):
        np.testing.assert_allclose(found, wanted, atol=0.01)


def test_export_writes_the_chosen_head_and_replaces_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["export", "bse", "--head", "one-to-one"]) == 0
    shipped = info_of(SHIPPED_FOLDER / "bse.onnx")
    assert info_of(tmp_path / "bse.onnx") == replace(shipped, head="one-to-one")
    assert (tmp_path / "bse.onnx").stat().st_size < 2.3 * 2_078_456  # one head, in half precision
    assert main(["export", "bse"]) == 1
    assert "already exists" in capsys.readouterr().err
    assert info_of(tmp_path / "bse.onnx").head == "one-to-one"


def test_throughout_leaves_onnx_runtime_only_the_output_layers_in_float(data, tmp_path):
    frames, (network, info) = val_frames(data), load_weights(SHIPPED_FOLDER / "bse.safetensors")
    export_int8(network, info, path := tmp_path / "a.onnx", frames, 640, throughout=True)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "run.onnx")
    onnxruntime.InferenceSession(path, options)
    kinds = [node.op_type for node in onnx.load(tmp_path / "run.onnx").graph.node]
    assert kinds.count("Conv") + kinds.count("FusedConv") == 6
    assert_same_boxes(Detector(path, backend="onnx"), Detector("bse"), data, pixels=6, score=0.25)


def test_an_export_that_differs_from_torch_is_not_written(tmp_path, monkeypatch):
    network, info = load_weights(SHIPPED_FOLDER / "bse.safetensors")
    wrong = onnx.load(SHIPPED_FOLDER / "bse.onnx")
    monkeypatch.setattr(export, "trace", lambda *_: wrong)
    with pytest.raises(UwDetectorError, match="differs from PyTorch"):
        export.export_onnx(network, replace(info, head="one-to-one"), tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["bse", "--throughout"], "with --precision int8"),
        (["bse", "--precision", "int8"], "name a data set with --data"),
        (["bse", "--precision", "int8", "--out", "small.bin"], "must end in .onnx"),
        ([str(SHIPPED_FOLDER / "bse.onnx")], "needs the model's .safetensors file"),
    ],
)
def test_a_bad_export_gets_one_line(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["export", *arguments]) == 1
    assert message in capsys.readouterr().err
