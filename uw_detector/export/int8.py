"""From trained weights to an int8 ONNX file."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import nn

from uw_detector.backends.cores import default_threads
from uw_detector.backends.onnx_runtime import OnnxBackend
from uw_detector.backends.pytorch import TorchBackend
from uw_detector.detector import Detector
from uw_detector.export.onnx_file import trace, without_advice
from uw_detector.export.threshold import matched_threshold
from uw_detector.imaging.letterbox import Letterbox
from uw_detector.model.info import STRIDES, ModelInfo
from uw_detector.nets.head import Prediction
from uw_detector.nets.mbf_down import MBFDown
from uw_detector.nets.network import Network
from uw_detector.support.arrays import Array, Image
from uw_detector.support.files import replacing

# Every pixel keeps its value. At a step of exactly 1, OpenVINO would run the stem in float.
NEARLY_ONE = 1.001


class _Calibration:
    def __init__(self, frames: Iterable[Image], input_size: int) -> None:
        self._inputs = (
            {"image": Letterbox(frame.shape[:2], input_size, STRIDES[-1]).fit(frame)[None]}
            for frame in frames
        )

    def get_next(self) -> dict[str, Array] | None:
        return next(self._inputs, None)


def export_int8(
    network: Network,
    info: ModelInfo,
    path: Path,
    frames: Sequence[Image],
    input_size: int,
    throughout: bool = False,
) -> None:
    """`frames` set each activation's range, and the threshold. `throughout` quantises SiLU too."""
    from onnxruntime import quantization

    stated = replace(info, precision="int8")
    model = trace(network, stated)
    convolutions = [node for node in model.graph.node if node.op_type == "Conv"]
    kinds = {type(module) for module in network.modules()}
    # The stem and the first MBFDown are narrow, and cause nine tenths of such a network's error.
    fragile = convolutions[:3] if MBFDown in kinds else []
    for_open_vino = nn.SiLU in kinds and not throughout
    extras: dict[str, Any] = {}
    if not fragile:
        widen_stem(model)
        step = np.array(NEARLY_ONE if for_open_vino else 1, np.float32)
        pixels = {"scale": step, "zero_point": np.array(0, np.uint8)}
        extras["TensorQuantOverrides"] = {convolutions[0].input[0]: [pixels]}
    joins = [node for node in model.graph.node if node.output[0] in Prediction._fields]
    operators = ["Conv", "Add", "Relu", "Resize"]
    if nn.SiLU in kinds:
        # The mean of each frame's extremes: attention's rare peaks should not coarsen every step.
        extras["CalibMovingAverage"] = True
        if throughout:
            operators += ["Sigmoid", "Mul", "Concat", "Split", "MaxPool"]
        else:
            # SiLU is more exact from float. OpenVINO runs such a graph in int8 all the same.
            operators = extras["OpTypesToExcludeOutputQuantization"] = ["Conv"]
    with replacing(path) as scratch, without_advice():
        quantization.quantize_static(
            model,
            scratch,
            _Calibration(frames, input_size),
            op_types_to_quantize=operators,
            nodes_to_exclude=[node.name for node in (*fragile, *output_layers(model), *joins)],
            per_channel=True,
            # 7-bit weights: without VNNI, x86 sums pairs of products in 16 bits, and saturates.
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            extra_options=extras,
        )
        model = onnx.load(scratch)
        del model.graph.value_info[:]
        onnx.save(model if fragile or for_open_vino else _without_input_round_trip(model), scratch)
        exact, rounded = (
            Detector.from_backend(backend, info.architecture)
            for backend in (
                TorchBackend(network, info, torch.device("cpu"), "fp32"),
                OnnxBackend(scratch, "cpu", "int8", default_threads()),
            )
        )
        threshold = matched_threshold(exact, rounded, frames, input_size)
        helper.set_model_props(model, replace(stated, score_threshold=threshold).to_metadata())
        onnx.save(model, scratch)


def widen_stem(model: onnx.ModelProto) -> None:
    """Reads each stride's pixels along a row as one pixel of more channels, with the same result.

    That takes no copy, and runtimes are slow on a map of only three channels.
    """
    stem = next(node for node in model.graph.node if node.op_type == "Conv")
    settings = {attribute.name: attribute.ints for attribute in stem.attribute}
    stride, padding = settings["strides"][1], settings["pads"][1]
    weight = next(tensor for tensor in model.graph.initializer if tensor.name == stem.input[1])
    values = numpy_helper.to_array(weight)
    outputs, channels, rows, columns = values.shape
    margins = -padding % stride, (padding - columns) % stride
    values = np.pad(values, [(0, 0)] * 3 + [margins]).reshape(outputs, channels, rows, -1, stride)
    values = values.transpose(0, 4, 1, 2, 3).reshape(outputs, stride * channels, rows, -1)
    weight.CopyFrom(numpy_helper.from_array(values, weight.name))
    settings["strides"][1], settings["kernel_shape"][1] = 1, values.shape[3]
    settings["pads"][1], settings["pads"][3] = values.shape[3] - 1, 0

    cast = next(node for node in model.graph.node if "image" in node.input)
    cast.input[0] = "wide"
    for node in model.graph.node:
        if node.op_type == "Shape" and cast.output[0] in node.input:
            node.input[0] = "image"
    shape = numpy_helper.from_array(np.array([0, 0, -1, stride * channels]), "wide_shape")
    model.graph.initializer.append(shape)
    model.graph.node.insert(0, helper.make_node("Reshape", ["image", shape.name], ["wide"]))


def _without_input_round_trip(model: onnx.ModelProto) -> onnx.ModelProto:
    """The pixels are uint8 already, so they need not pass through float to be quantised."""
    nodes, name = model.graph.node, "wide"
    path: list[onnx.NodeProto] = []
    while not path or path[-1].op_type != "DequantizeLinear":
        path.append(next(node for node in nodes if name in node.input))
        name = path[-1].output[0]
    cast, transpose, quantise, dequantise = path
    transpose.input[0], dequantise.input[0] = cast.input[0], quantise.input[0]
    nodes.remove(quantise)
    nodes.remove(cast)
    return model


def output_layers(model: onnx.ModelProto) -> list[onnx.NodeProto]:
    """The convolutions that give each level's logits, and then its distances."""
    maker = {name: node for node in model.graph.node for name in node.output}
    levels = [maker[name] for output in model.graph.output for name in maker[output.name].input]
    return [maker[reshape.input[0]] for reshape in levels]
