"""Defaults and limits that the library, the commands and the node share."""

DEFAULT_MODEL = "bse"
AUTO = "auto"
BACKENDS = (AUTO, "onnx", "openvino", "torch", "rknn")
PRECISIONS = (AUTO, "fp32", "fp16", "int8")
DEFAULT_INPUT_SIZE = 640
MIN_INPUT_SIZE = 64
MAX_INPUT_SIZE = 2048
INPUT_SIZE_STEP = 32
MAX_THREADS = 256
SCORING_THRESHOLD = 0.001  # the score floor for average precision
