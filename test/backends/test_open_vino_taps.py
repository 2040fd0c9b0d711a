import numpy as np
import pytest
import torch

from uw_detector import Detector
from uw_detector.export.onnx_file import OPSET
from uw_detector.nets.deformable import DeformableConv

open_vino = pytest.importorskip("uw_detector.backends.open_vino", exc_type=ModuleNotFoundError)


def kinds(model):
    return {node.get_type_name() for node in model.get_ops()}


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """Its samples lie cells away, and many of them off the map."""
    torch.manual_seed(0)
    layer, path = DeformableConv(32).eval(), tmp_path_factory.mktemp("taps") / "layer.onnx"
    torch.nn.init.normal_(layer.taps.weight, std=0.5)
    free = dict.fromkeys((2, 3), torch.export.Dim.DYNAMIC)
    example = (torch.rand(1, 32, 6, 10),)
    torch.onnx.export(layer, example, path, opset_version=OPSET, dynamic_shapes=(free,))
    return layer, path


@pytest.mark.parametrize("shape", [(1, 2), (2, 1), (7, 12)])
def test_bags_give_what_the_layer_does(exported, shape):
    layer, path = exported
    model, features = open_vino.CORE.read_model(path), torch.randn(1, 32, *shape)
    model.reshape(list(features.shape))
    open_vino.bag_taps(model)
    assert "GridSample" not in kinds(model)
    compiled = open_vino.CORE.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    np.testing.assert_allclose(compiled(features.numpy())[0], layer(features).detach(), atol=1e-3)


def test_the_shipped_emr_runs_in_bags():
    request = Detector("emr", backend="openvino", input_size=64).backend._request_for(
        (1, 64, 64, 3)
    )
    layers = request.get_compiled_model().get_runtime_model().get_ops()
    run = {layer.get_rt_info()["layerType"].astype(str) for layer in layers}
    assert "GridSample" not in run
    assert any(kind.startswith("EmbeddingBag") for kind in run), run
