"""Gives `emr`'s deformable convolutions a form that OpenVINO runs several times as fast.

ONNX has only GridSample, which fetches each channel's samples one by one. An embedding bag adds
whole rows of channels. The result is that of `nets.deformable.sample_taps`.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from openvino import opset13 as ops

from uw_detector.support.arrays import Array

TAPS = 9


def bag_taps(model: Any) -> None:
    """`model` is one of ours, with a fixed shape."""
    samplers = (node for node in model.get_ordered_ops() if node.get_type_name() == "GridSample")
    for sampler in {node.input_value(0): node for node in samplers}.values():
        values, taps = map(_convolved, sampler.input_values())
        result = sampler.output(0)
        while result.shape != values.shape:
            readers = (it.get_node() for it in result.get_target_inputs())
            result = next(it for it in readers if it.get_type_name() != "ShapeOf").output(0)
        result.replace(_sampled(values, taps).output(0))
    model.validate_nodes_and_infer_types()


def _convolved(tensor: Any) -> Any:
    """The output of the last convolution before `tensor`, with its bias."""
    while (before := tensor.get_node().input_value(0)).get_node().get_type_name() != "Convolution":
        tensor = before
    return tensor


def _sampled(values: Any, taps: Any) -> Any:
    _, channels, height, width = values.shape
    groups = taps.shape[1] // (3 * TAPS)
    taps = ops.reshape(taps, [groups, TAPS, 3, height, width], False)
    across, down, weight = (ops.squeeze(it, 2) for it in ops.split(taps, 2, 3).outputs())
    tap = np.arange(TAPS).reshape(-1, 1, 1)
    group = np.arange(groups, dtype=np.int32).reshape(-1, 1, 1, 1)
    columns = _neighbours(across, np.arange(width) + tap % 3 - 1, width)
    rows = _neighbours(down, np.arange(height)[:, None] + tap // 3 - 1, height)
    places, shares = [], []
    for (x, x_share), (y, y_share) in product(columns, rows):
        cell = ops.add(ops.multiply(y, np.int32(width)), x)
        places.append(ops.add(ops.multiply(cell, np.int32(groups)), group))
        shares.append(ops.multiply(ops.multiply(x_share, y_share), weight))

    def by_cell(corners: list[Any]) -> Any:
        planes = ops.reshape(ops.concat(corners, 1), [-1, height * width], False)
        return ops.reshape(ops.transpose(planes, [1, 0]), [height * width * groups, -1], False)

    table = ops.reshape(ops.transpose(values, [0, 2, 3, 1]), [-1, channels // groups], False)
    sums = ops.embedding_bag_packed_sum(table, by_cell(places), by_cell(shares))
    return ops.transpose(ops.reshape(sums, [1, height, width, channels], False), [0, 3, 1, 2])


def _neighbours(offset: Any, start: Array, length: int) -> Iterator[tuple[Any, Any]]:
    """Along one axis, the two cells of the map nearest a sample, and their shares of it."""
    start, one = start.astype(np.float32), np.float32(1)
    first = ops.clamp(ops.add(ops.floor(offset), start), 0, max(length - 2, 0))
    for cell in (first, ops.add(first, one))[:length]:
        # Whole numbers first, so that bfloat16 keeps the fraction.
        distance = ops.absolute(ops.subtract(ops.subtract(cell, start), offset))
        yield ops.convert(cell, "i32"), ops.relu(ops.subtract(one, distance))
