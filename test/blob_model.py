"""A hand-wired model in our ONNX format, for tests that need known answers at once.

It finds squares of 32 x 32 input pixels that lie on the 32-pixel grid: pure blue is a
holothurian, green an echinus, red a scallop and white a starfish. A square at 255 scores 0.98,
at 207 about 0.88, at 159 0.5. Its box is exactly the square.
"""

import numpy as np
import onnx
from onnx import numpy_helper, parser

from uw_detector.model.info import ModelInfo

CLASS_NAMES = ("holothurian", "echinus", "scallop", "starfish")
COLOURS = ((255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255))
GRAPH = """
<ir_version: 8, opset_import: ["": 17]>
blobs (uint8[1, height, width, 3] image) => (float[1, 4, n] logits, float[1, 4, n] distances) {
    pixels = Cast<to=1>(image)
    planes = Transpose<perm=[0, 3, 1, 2]>(pixels)
    p3 = AveragePool<kernel_shape=[8, 8], strides=[8, 8]>(planes)
    p4 = AveragePool<kernel_shape=[2, 2], strides=[2, 2]>(p3)
    p5 = AveragePool<kernel_shape=[2, 2], strides=[2, 2]>(p4)
    c3 = Conv(p3, blind, silent)
    c4 = Conv(p4, blind, silent)
    c5 = Conv(p5, weights, bias)
    r3 = Reshape(c3, rows)
    r4 = Reshape(c4, rows)
    r5 = Reshape(c5, rows)
    logits = Concat<axis=2>(r3, r4, r5)
    distances = Clip(logits, half, half)
}
"""


def write_blob_model(path, class_names=CLASS_NAMES):
    weights = np.array([[1, -1, -1], [-1, 1, -1], [-1, -1, 1], [1 / 3] * 3], np.float32) / 24
    constants = {
        "weights": weights.reshape(4, 3, 1, 1),
        "bias": np.full(4, -159 / 24, np.float32),
        "blind": np.zeros((4, 3, 1, 1), np.float32),
        "silent": np.full(4, -20, np.float32),
        "rows": np.array([1, 4, -1]),
        "half": np.array(0.5, np.float32),
    }
    model = parser.parse_model(GRAPH)
    model.graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in constants.items())
    onnx.helper.set_model_props(model, ModelInfo("blobs", tuple(class_names)).to_metadata())
    onnx.save(model, path)
    return path


def blob_image(squares, height=384, width=640, scale=1):
    """A black frame with a square for each (class id, x, y), all enlarged `scale` times."""
    image = np.zeros((height, width, 3), np.uint8)
    for class_id, x, y in squares:
        image[y : y + 32, x : x + 32] = COLOURS[class_id]
    return image.repeat(scale, axis=0).repeat(scale, axis=1)
