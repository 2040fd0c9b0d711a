from concurrent.futures import ThreadPoolExecutor

import onnxruntime
import pytest
import torch
from agreement import assert_same_boxes, val_frames

from uw_detector import Detector, UwDetectorError
from uw_detector.model.catalog import shipped_models

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")


@pytest.mark.parametrize("precision", ["fp16", "fp32"])
@pytest.mark.parametrize("model", shipped_models())
def test_cuda_agrees_with_onnx_runtime_on_the_cpu(model, precision, data):
    cuda = Detector(model, backend="torch", device="cuda", precision=precision)
    assert_same_boxes(cuda, Detector(model, backend="onnx", device="cpu", precision="fp32"), data)


@pytest.mark.skipif(
    "CUDAExecutionProvider" not in onnxruntime.get_available_providers(),
    reason="no onnxruntime-gpu",
)
@pytest.mark.parametrize("model", shipped_models())
def test_onnx_runtime_agrees_with_itself_on_the_cpu(model, data):
    gpu, cpu = (
        Detector(model, backend="onnx", device=it, precision="fp32") for it in ("cuda", "cpu")
    )
    assert gpu.backend.device == "cuda"
    assert_same_boxes(gpu, cpu, data)


def test_auto_takes_the_gpu_in_half_precision():
    backend = Detector().backend
    assert (backend.name, backend.device, backend.precision) == ("torch", "cuda:0", "fp16")


def test_a_gpu_past_the_last_is_an_error():
    with pytest.raises(UwDetectorError, match="no device cuda:99"):
        Detector(backend="torch", device="cuda:99")


def test_one_model_loads_while_another_serves(data):
    serving, frame = Detector(device="cuda"), val_frames(data)[0]
    expected = serving(frame).boxes.tolist()
    with ThreadPoolExecutor() as pool:
        loading = pool.submit(Detector, device="cuda", input_size=256)
        while not loading.done():
            assert serving(frame).boxes.tolist() == expected
    assert loading.result().backend.device == "cuda:0"
