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
ALWAYS, NEVER = "always", "never"
TILES = (AUTO, ALWAYS, NEVER)
LARGE_STILL = 10**7  # pixels, above which `auto` uses tiles
SCORING_THRESHOLD = 0.001  # the score floor for average precision
MIN_SIGHTINGS = 3  # that an animal needs, where enough frames could have shown it
RANGE_TIMEOUT = 0.5  # seconds between a frame and the altimeter's reading
RANGE_ERROR, TILT_ERROR = 0.02, 2.0  # standard deviations: a share, and degrees
SURVEY_DISTANCE = 3.0  # metres along the seabed
REVISIT_DISTANCE = 0.2  # metres
NAVIGATION_DRIFT = 0.02  # a share of the distance travelled
