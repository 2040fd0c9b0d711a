"""From trained weights to one ONNX file that serves every input size."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper

from uw_detector.backends.onnx_runtime import OnnxBackend
from uw_detector.backends.weights import HALF_PRECISION_FROM
from uw_detector.errors import UwDetectorError
from uw_detector.model.info import STRIDES, ModelInfo
from uw_detector.nets.head import Prediction
from uw_detector.nets.network import Deployed, Network
from uw_detector.support.files import replacing

# The lowest that the exporter writes. ONNX Runtime 1.17 and Rockchip's toolkit read them.
OPSET, IR_VERSION = 18, 8
CHECK_SHAPES = ((160, 256), (224, 32))
# Relative to the outputs' spread. Half-precision weights alone cost about a tenth of it.
TOLERANCE = 0.02


@contextmanager
def without_advice() -> Iterator[None]:
    """The exporter and the quantiser warn every caller of things that do not concern ours."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(logging.NOTSET)


def trace(network: Network, info: ModelInfo) -> onnx.ModelProto:
    """The deployed network in float32, with its metadata."""
    rows, columns = (STRIDES[-1] * torch.export.Dim(name) for name in ("rows", "columns"))
    with without_advice():
        program = torch.onnx.export(
            Deployed(network, info.head),
            (torch.zeros(1, 256, 480, 3, dtype=torch.uint8),),
            dynamo=True,
            opset_version=OPSET,
            input_names=["image"],
            output_names=list(Prediction._fields),
            dynamic_shapes=({1: rows, 2: columns},),
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    graph, model.ir_version = model.graph, IR_VERSION
    # TensorRT takes uint8 only into a cast, so sizes are read from the cast's result.
    cast = next(node for node in graph.node if node.op_type == "Cast" and "image" in node.input)
    for node in graph.node:
        if node.op_type == "Shape" and "image" in node.input:
            node.input[0] = cast.output[0]
    graph.node.insert(0, graph.node.pop(list(graph.node).index(cast)))
    # The exporter's notes hold stack traces, with the paths of whoever exported the model.
    del graph.value_info[:]
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]
    onnx.helper.set_model_props(model, info.to_metadata())
    return model


def store_in_half_precision(model: onnx.ModelProto) -> None:
    """Halves the file. Runtimes fold the casts back to float32 as they load it."""
    for weight in model.graph.initializer:
        values = numpy_helper.to_array(weight)
        if values.dtype == np.float32 and values.size >= HALF_PRECISION_FROM:
            name, stored = weight.name, f"{weight.name}.half"
            weight.CopyFrom(numpy_helper.from_array(values.astype(np.float16), stored))
            cast = onnx.helper.make_node("Cast", [stored], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast)


def difference_from_torch(path: Path, network: Network, head: str) -> float:
    """The worst output's root-mean-square error over its spread, against the unfolded network."""
    backend = OnnxBackend(path, "cpu", "fp32", threads=1)
    generator = np.random.default_rng(0)
    errors = []
    for height, width in CHECK_SHAPES:
        blocks = generator.integers(64, 192, (1, height // 16, width // 16, 3), np.uint8)
        image = blocks.repeat(16, axis=1).repeat(16, axis=2)
        with torch.no_grad():
            rgb = torch.from_numpy(image).flip(3).permute(0, 3, 1, 2) / 255
            wanted = network.eval()(rgb)[network.head_names.index(head)]
        for got, expected in zip(backend(image), wanted, strict=True):
            errors.append(np.sqrt(np.mean((got - expected.numpy()) ** 2)) / float(expected.std()))
    return float(np.max(errors))


def export_onnx(network: Network, info: ModelInfo, path: Path) -> float:
    """Writes the file if it agrees with PyTorch, and returns by how much they differ."""
    model = trace(network, info)
    store_in_half_precision(model)
    with replacing(path) as scratch:
        onnx.save(model, scratch)
        difference = difference_from_torch(scratch, network, info.head)
        if not difference <= TOLERANCE:
            raise UwDetectorError(
                f"the export differs from PyTorch by {difference:.1%}, so {path} was not written"
            )
    return difference
