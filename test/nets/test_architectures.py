from hashlib import sha256

import numpy as np
import pytest
import torch

from uw_detector import UwDetectorError
from uw_detector.backends.onnx_runtime import OnnxBackend
from uw_detector.export.onnx_file import trace
from uw_detector.model.architecture_names import ARCHITECTURES
from uw_detector.model.info import ModelInfo
from uw_detector.nets.architectures import build_network
from uw_detector.nets.layers import folded

# Folded, with both heads and 4 classes: the convention that gives the papers' baselines.
PARAMETERS = {
    "yolov10n": 2_695_960,
    "bse-b": 2_433_508,
    "bse-s": 2_732_072,
    "bse-e": 2_707_000,
    "bse-bs": 2_455_844,
    "bse-be": 2_444_548,
    "bse-se": 2_743_112,
    "bse": 2_466_884,
    "yolov8n": 3_006_412,
    "emr-e": 4_750_675,
    "emr-m": 2_530_861,
    "emr-r": 3_788_812,
    "emr-em": 4_275_124,
    "emr-er": 5_533_075,
    "emr-mr": 3_313_261,
    "emr": 5_057_524,
    "swift": 1_007_192,
    "swift-lite": 742_648,
}
EXPORTED = ("yolov10n", "bse", "emr", "swift", "swift-lite")  # an export takes many seconds


def count(network):
    return sum(parameter.numel() for parameter in folded(network).parameters())


@pytest.fixture(scope="module", params=ARCHITECTURES)
def named(request):
    """A network off its starting point, where zeros and ones would hide faults."""
    torch.manual_seed(0)
    network = build_network(request.param, 4)
    with torch.no_grad():
        for parameter in network.parameters():
            parameter += torch.randn_like(parameter) * 0.02
        for module in network.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.momentum = 0.8
        network(torch.rand(2, 3, 96, 96))
    return request.param, network


def test_parameter_count(named):
    name, network = named
    assert count(network) == PARAMETERS[name]


@pytest.mark.parametrize(
    ("name", "digest"), [("bse", "af13c062ecb7f2fe"), ("swift-lite", "e0bd6741b6af816d")]
)
def test_the_tensors_of_stored_files_still_fit(name, digest):
    """The digests are of the names and shapes in files that release 0.1 wrote."""
    shapes = [(key, tuple(it.shape)) for key, it in build_network(name, 4).state_dict().items()]
    assert sha256(repr(sorted(shapes)).encode()).hexdigest().startswith(digest)


def test_bse_has_the_papers_size():
    assert round(count(build_network("bse", 4)) / 1e6, 2) == 2.47


def test_gradients_reach_every_parameter(named):
    _, network = named
    outputs = network.train()(torch.rand(2, 3, 96, 96))
    sum(part.square().mean() for prediction in outputs for part in prediction).backward()
    assert [
        name for name, p in network.named_parameters() if p.grad is None or not p.grad.any()
    ] == []


def test_the_exported_architectures_hold_every_kind_of_block():
    def blocks(names):
        return {type(it) for name in names for it in build_network(name, 4).modules()}

    assert blocks(EXPORTED) == blocks(ARCHITECTURES)


@pytest.mark.parametrize("named", EXPORTED, indirect=True)
def test_one_onnx_file_equals_torch_at_every_shape(named, tmp_path):
    name, network = named
    head = network.head_names[-1]
    path = tmp_path / "model.onnx"
    path.write_bytes(trace(network, ModelInfo(name, tuple("abcd"), head)).SerializeToString())
    backend = OnnxBackend(path, "cpu", "fp32", threads=1)
    for shape in ((32, 64), (160, 96), (64, 256)):
        image = np.random.default_rng(0).integers(0, 256, (1, *shape, 3), np.uint8)
        with torch.no_grad():
            expected = network.eval()(torch.from_numpy(image).flip(3).permute(0, 3, 1, 2) / 255)[-1]
        for got, wanted in zip(backend(image), expected, strict=True):
            np.testing.assert_allclose(got, wanted, atol=2e-3)


def test_the_one_to_one_head_does_not_train_the_features():
    network = build_network("bse", 4)
    network(torch.rand(2, 3, 64, 64))[1].logits.sum().backward()
    assert all(parameter.grad is None for parameter in network.neck.parameters())


def test_an_unknown_name_lists_the_known():
    with pytest.raises(UwDetectorError, match=r"unknown architecture 'bes'.*bse-bs"):
        build_network("bes", 4)
