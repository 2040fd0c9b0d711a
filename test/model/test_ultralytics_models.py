"""Models in Ultralytics' layouts, built here with outputs that are known in advance."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from uw_detector import Detector, UwDetectorError
from uw_detector.model.codec import codec_of
from uw_detector.model.info import Signature

METADATA = {"names": "{0: 'crab', 1: \"diver's fin\"}", "stride": "32", "task": "detect"}
FRAME = np.zeros((720, 1280, 3), np.uint8)
ROWS = [[100, 150, 140, 170, 0.9, 0], [102, 150, 142, 170, 0.6, 1], [0, 0, 9, 9, 0.1, 0]]
# Centre, size and two scores. The second overlaps the first, in the same class.
ANCHORS = np.transpose(
    [
        [120, 160, 40, 20, 0.9, 0.3],
        [121, 160, 40, 20, 0.8, 0.0],
        [122, 160, 40, 20, 0.1, 0.6],
        [5, 5, 9, 9, 0.1, 0.0],
    ]
)


def write(path, outputs, shape=(1, 3, 640, 640), dtype=np.float32, **metadata):
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    tables = {f"output{n}": np.array([table], dtype) for n, table in enumerate(outputs)}
    graph = helper.make_graph(
        [helper.make_node("Identity", [f"{name}.table"], [name]) for name in tables],
        "constant",
        [helper.make_tensor_value_info("images", kind, shape)],
        [helper.make_tensor_value_info(name, kind, table.shape) for name, table in tables.items()],
        [numpy_helper.from_array(table, f"{name}.table") for name, table in tables.items()],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {**METADATA, **metadata})
    onnx.save(model, path / "best.onnx")
    return path / "best.onnx"


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("table", [ROWS, ANCHORS], ids=["end to end", "for NMS"])
@pytest.mark.parametrize(
    ("shape", "top"), [((1, 3, 640, 640), 140), ((1, 3, 384, 640), 12), (("n", 3, "h", "w"), 12)]
)
def test_both_layouts_at_fixed_and_free_sizes(table, shape, top, dtype, tmp_path):
    detector = Detector(write(tmp_path, [table], shape, dtype), backend="onnx")
    found = detector(FRAME)
    y1, y2 = 2 * (150 - top), 2 * (170 - top)
    assert detector.class_names == ("crab", "diver's fin")
    assert found.boxes.tolist() == [[200, y1, 280, y2], [204, y1, 284, y2]]
    assert found.class_ids.tolist() == [0, 1]
    assert found.scores == pytest.approx([0.9, 0.6], abs=1e-3)


def test_the_input_is_planar_rgb_from_0_to_1():
    codec = codec_of(Signature(METADATA, (1, 3, None, None), "float32"))
    tensor = codec.encode(np.full((2, 4, 3), (0, 51, 255), np.uint8))
    assert tensor.shape == (1, 3, 2, 4)
    assert tensor[0, :, 0, 0] == pytest.approx([1, 0.2, 0])


@pytest.mark.parametrize(
    ("outputs", "changes", "cause"),
    [
        ([ANCHORS], {"task": "segment"}, "its task is 'segment'"),
        ([ANCHORS], {"names": "__import__('os')"}, "no class names"),
        ([ANCHORS], {"shape": (4, 3, 640, 640)}, "not one colour image"),
        ([np.zeros((100, 7))], {}, "unknown layout"),
        ([ANCHORS, ANCHORS], {}, "unknown layout"),
        ([np.full((100, 6), 0.5)], {}, "last column is not a class"),
    ],
)
def test_any_other_layout_is_refused_with_the_cure(outputs, changes, cause, tmp_path):
    with pytest.raises(UwDetectorError, match=f"{cause}.*yolo export format=onnx"):
        Detector(write(tmp_path, outputs, **changes), backend="onnx")
