"""From one of our ONNX files to an int8 file for the RK3588's NPU, through rknn-toolkit2."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper

from uw_detector.backends.rockchip import read_signature, signature_text
from uw_detector.errors import UwDetectorError, first_line
from uw_detector.imaging.letterbox import Letterbox
from uw_detector.model.info import STRIDES, ModelInfo, Signature
from uw_detector.support.arrays import Image
from uw_detector.support.files import replacing

SETTINGS = {
    "target_platform": "rk3588",
    # Our first layer takes raw pixels.
    "mean_values": [[0, 0, 0]],
    "std_values": [[1, 1, 1]],
    # An optimisation that crashes the toolkit on YOLOv10's attention.
    "disable_rules": ["fuse_exmatmul_add_mul_exsoftmax13_exmatmul_to_sdpa"],
}


def wide_shape(input_size: int) -> tuple[int, int]:
    """The (height, width) at which a 16:9 frame runs."""
    canvas = Letterbox((9, 16), input_size, STRIDES[-1]).fit(np.zeros((9, 16, 3), np.uint8))
    return canvas.shape[0], canvas.shape[1]


def export_rknn(
    onnx_path: Path,
    out: Path,
    calibration: Sequence[Image],
    input_shape: tuple[int, int] = (384, 640),
) -> None:
    """`calibration` sets the range of each activation. The file runs only at `input_shape`."""
    with converted(onnx_path, out, calibration, input_shape):
        pass


@contextmanager
def converted(
    onnx_path: Path, out: Path, calibration: Sequence[Image], input_shape: tuple[int, int]
) -> Iterator[Any]:
    """Writes `out`, and yields the toolkit: its simulator runs only what it has just built."""
    try:
        from rknn.api import RKNN  # type: ignore[import-not-found]
    except ModuleNotFoundError as error:  # installing it here would downgrade NumPy and PyTorch
        raise UwDetectorError(
            f"{error}: this needs rknn-toolkit2, in an environment of its own (see docs/boards.md)"
        ) from error
    toolkit = RKNN()
    try:
        try:
            with TemporaryDirectory() as folder, replacing(out) as scratch:
                _build(toolkit, onnx.load(onnx_path), calibration, input_shape, Path(folder))
                _check(toolkit.export_rknn(str(scratch)))
                read_signature(scratch)
        except Exception as error:  # the toolkit's hold a whole traceback, with the cause last
            cause = (str(error).strip().splitlines() or [first_line(error)])[-1]
            raise UwDetectorError(f"cannot convert {onnx_path} for the NPU: {cause}") from error
        yield toolkit
    finally:
        toolkit.release()


def _build(
    toolkit: Any,
    model: onnx.ModelProto,
    calibration: Sequence[Image],
    input_shape: tuple[int, int],
    folder: Path,
) -> None:
    onnx.save(npu_graph(model, input_shape), folder / "model.onnx")
    info = ModelInfo.from_metadata({entry.key: entry.value for entry in model.metadata_props})
    metadata = replace(info, precision="int8", training={}).to_metadata()
    text = signature_text(Signature(metadata, (1, *input_shape, 3)))
    _check(toolkit.config(**SETTINGS, custom_string=text))
    _check(toolkit.load_onnx(str(folder / "model.onnx")))
    _check(toolkit.build(dataset=str(write_calibration(calibration, input_shape, folder))))


def _check(status: int | None) -> None:
    if status:
        raise UwDetectorError("rknn-toolkit2 failed, and its log says why")


def npu_graph(model: onnx.ModelProto, input_shape: tuple[int, int]) -> onnx.ModelProto:
    """The network alone: planes of one size in, then each level's logits and distances out.

    The toolkit adds its own change of layout and type to the input. As separate outputs, the
    maps each get their own quantisation scale, and nothing is left for the CPU to reshape.
    """
    graph = model.graph
    maker = {name: node for node in graph.node for name in node.output}
    levels = [maker.get(name) for output in graph.output for name in maker[output.name].input]
    maps = [node.input[0] for node in levels if node and node.op_type == "Reshape"]
    if len(maps) != 2 * len(STRIDES) or any(n.op_type == "QuantizeLinear" for n in graph.node):
        raise UwDetectorError("it is not a float ONNX file from `uw-detector export`")
    planes = next(node for node in graph.node if node.op_type == "Conv").input[0]
    pixels = next(node for node in graph.node if "image" in node.input).output[0]
    for node in graph.node:
        if node.op_type == "Shape" and pixels in node.input:  # of the image, which is cut off
            axes = {attribute.name: attribute.i for attribute in node.attribute}
            sides = [1, *input_shape, 3][axes.get("start") : axes.get("end")]
            node.CopyFrom(helper.make_node("Constant", [], node.output, value_ints=sides))
    shapes = {planes: (1, 3, *input_shape)} | dict.fromkeys(maps, (1, None, None, None))
    for name, shape in shapes.items():
        graph.value_info.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
    return onnx.utils.Extractor(model).extract_model([planes], maps)


def write_calibration(frames: Sequence[Image], shape: tuple[int, int], folder: Path) -> Path:
    """The list that the toolkit reads. It takes arrays as they are, but pictures as RGB."""
    names = [f"{index}.npy" for index in range(len(frames))]
    for name, frame in zip(names, frames, strict=True):
        canvas = Letterbox(frame.shape[:2], max(shape), STRIDES[-1], shape).fit(frame)
        np.save(folder / name, canvas.transpose(2, 0, 1)[None])
    listing = folder / "frames.txt"
    listing.write_text("\n".join(names))
    return listing
