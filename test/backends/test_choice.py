import shutil
import subprocess
import sys

import pytest

from uw_detector import Detector, UwDetectorError
from uw_detector.backends import choice
from uw_detector.model.catalog import SHIPPED_FOLDER


@pytest.fixture
def install(monkeypatch):
    """Makes it look as if these libraries alone were installed, on this kind of processor."""

    def apply(machine, *libraries):
        monkeypatch.setattr(choice, "find_spec", lambda name: name in libraries)
        monkeypatch.setattr(choice.platform, "machine", lambda: machine)

    return apply


@pytest.mark.parametrize(
    ("machine", "libraries", "expected"),
    [
        ("x86_64", ("onnxruntime", "openvino", "torch"), "openvino (cpu, int8)"),
        ("aarch64", ("onnxruntime", "openvino", "torch"), "onnx (cpu, fp32)"),
        ("x86_64", ("onnxruntime", "torch"), "onnx (cpu, fp32)"),
        ("x86_64", ("torch",), "torch (cpu, fp32)"),
        ("aarch64", ("openvino",), "openvino (cpu, int8)"),
    ],
)
def test_auto_takes_the_fastest_and_says_which(install, machine, libraries, expected):
    install(machine, *libraries)
    assert str(Detector(device="cpu", input_size=64)) == f"bse on {expected} at input size 64"


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
@pytest.mark.parametrize(
    ("choices", "expected"),
    [
        ({}, "onnx (cpu, int8)"),
        ({"backend": "openvino"}, "openvino (cpu, int8)"),
        ({"backend": "onnx", "precision": "fp32"}, "onnx (cpu, fp32)"),
    ],
)
def test_swift_takes_onnx_runtime_in_int8_unless_told(install, machine, choices, expected):
    install(machine, "onnxruntime", "openvino", "torch")
    assert expected in str(Detector("swift", device="cpu", input_size=64, **choices))


@pytest.mark.parametrize(
    ("file", "name", "expected"),
    [
        ("swift.int8.onnx", "mine.onnx", "onnx (cpu, int8)"),
        ("bse.int8.onnx", "swift.int8.onnx", "openvino (cpu, int8)"),
        ("swift.onnx", "swift.int8.onnx", "openvino (cpu, fp32)"),
    ],
)
def test_a_file_is_what_its_metadata_says_whatever_its_name(
    install, tmp_path, file, name, expected
):
    install("x86_64", "onnxruntime", "openvino")
    renamed = shutil.copy(SHIPPED_FOLDER / file, tmp_path / name)
    assert expected in str(Detector(renamed, input_size=64))


def test_importing_changes_nothing_for_the_program_and_loads_no_telemetry():
    code = """
import sys, cv2
level = getattr(cv2.utils, "logging", cv2).getLogLevel
before = level()
import uw_detector.backends.open_vino, uw_detector.recordings
assert level() == before
assert not [name for name in sys.modules if "ovc" in name or "openvino_telemetry" in name]
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("backend", ["auto", "onnx", "torch"])
def test_a_named_device_that_is_missing_is_an_error(backend):
    with pytest.raises(UwDetectorError, match="device cuda:99"):
        Detector(backend=backend, device="cuda:99")


def test_a_driver_that_no_runtime_can_use_leaves_the_cpu_and_a_warning(
    install, monkeypatch, caplog
):
    import onnxruntime

    install("x86_64", "onnxruntime")
    monkeypatch.setattr(choice, "_has_cuda_device", lambda: True)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    assert Detector(input_size=64).backend.device == "cpu"
    assert "cannot use the device cuda" in caplog.text


@pytest.mark.parametrize("fault", ["no safetensors", "old driver", "no kernels"])
def test_a_gpu_that_torch_cannot_use_is_passed_over(install, monkeypatch, caplog, fault):
    import torch

    from uw_detector.backends import pytorch

    def no_kernels(*_):
        raise RuntimeError("CUDA error: no kernel image is available")

    install("x86_64", "onnxruntime", "torch")
    monkeypatch.setattr(choice, "_has_cuda_device", lambda: True)
    monkeypatch.setattr("onnxruntime.get_available_providers", lambda: ["CPUExecutionProvider"])
    if fault == "no safetensors":
        for module in ("backends.pytorch", "backends.weights"):
            monkeypatch.delitem(sys.modules, f"uw_detector.{module}")
        monkeypatch.setitem(sys.modules, "safetensors", None)
    elif fault == "old driver":
        monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    else:
        monkeypatch.setattr(pytorch, "torch_device", lambda _: torch.device("cpu"))
        monkeypatch.setattr(pytorch.TorchBackend, "__call__", no_kernels)
    assert "onnx (cpu, fp32)" in str(Detector(input_size=64))
    assert "Passed over torch (cuda, fp16)" in caplog.text
    with pytest.raises(UwDetectorError):
        Detector(device="cuda", input_size=64)


def test_an_openvino_that_cannot_be_imported_is_passed_over(install, monkeypatch, tmp_path, caplog):
    (tmp_path / "openvino.py").write_text("raise ImportError('libtbb.so.12: no such file')")
    monkeypatch.syspath_prepend(tmp_path)
    for module in ("openvino", "uw_detector.backends.open_vino"):
        monkeypatch.delitem(sys.modules, module, raising=False)
    install("x86_64", "onnxruntime", "openvino")
    assert Detector(input_size=64).backend.name == "onnx"
    assert "Passed over openvino (cpu, int8): libtbb" in caplog.text
    with pytest.raises(UwDetectorError, match="libtbb"):
        Detector(backend="openvino")


def test_tensorrt_keeps_an_engine_for_each_model_and_never_falls_back(monkeypatch, blob_model):
    import onnxruntime

    folders, real = [], onnxruntime.InferenceSession

    def session(path, options, providers, **_):  # ignores the keyword, as 1.22 does
        folders.append(providers[0][1]["trt_engine_cache_path"])
        on_cpu = real(path, options, providers=["CPUExecutionProvider"])
        on_cpu.get_providers = lambda: [providers[0][0]]
        return on_cpu

    monkeypatch.setattr(onnxruntime, "InferenceSession", session)
    monkeypatch.setattr(
        "onnxruntime.get_available_providers", lambda: ["TensorrtExecutionProvider"]
    )
    for model in (blob_model, "swift", blob_model):
        assert not Detector(
            model, device="tensorrt", input_size=64
        ).backend._session._enable_fallback
    assert folders[0] == folders[2] != folders[1]


def test_a_signal_is_survived_after_openvino_models_end_out_of_order(blob_model):
    code = f"""
import gc, signal
from uw_detector import Detector
loaded = [Detector({str(blob_model)!r}, backend="openvino", input_size=64) for _ in range(2)]
while loaded:
    del loaded[0]
    gc.collect()
signal.signal(signal.SIGUSR1, lambda *_: print("handled"))
signal.raise_signal(signal.SIGUSR1)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "handled\n"
