"""Faults that the user can mend, each told in one line."""

import sys

# Top-level module -> the extra that installs it.
EXTRAS = {
    "torch": "train",
    "safetensors": "train",
    "onnx": "train",
    "onnxscript": "train",
    "PIL": "report",
    "openvino": "openvino",
    "matplotlib": "report",
    "jinja2": "report",
    "shapely": "report",
    "transformers": "find",
    "scipy": "tracking",
}
# Top-level module -> its package, where the names differ.
PACKAGES = {
    "cv2": "opencv-python-headless",
    "PIL": "pillow",
    "yaml": "PyYAML",
    "rknnlite": "rknn-toolkit-lite2",
}


class UwDetectorError(Exception):
    """Bad input or a missing piece. The message names the cause and, where known, the cure."""


class NotYet(UwDetectorError):
    """What is missing may still come."""


def first_line(error: BaseException) -> str:
    """The headline of another library's error, which may run to a page."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)


def explain_missing_module(error: ModuleNotFoundError) -> str:
    """Names the interpreter too, since colcon's scripts ignore an active virtual environment."""
    module = (error.name or "").partition(".")[0]
    if module == "rclpy" or module.endswith(("_msgs", "_interfaces")):
        return (
            f"{sys.executable} cannot find the ROS 2 package {module}: source ROS 2's setup file "
            "and run `rosdep install`, or without ROS run scripts/setup and `source scripts/env`"
        )
    if module in EXTRAS:
        cure = f"install the extra [{EXTRAS[module]}] for {sys.executable}"
    else:
        cure = f"run {sys.executable} -m pip install {PACKAGES.get(module, module)}"
    return f"the Python module {module} is missing: {cure} (see docs/install.md)"
