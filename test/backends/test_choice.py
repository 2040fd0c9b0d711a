import pytest

from uw_detector import Detector, UwDetectorError
from uw_detector.backends import choice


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
