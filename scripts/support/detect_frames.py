"""The part of scripts/check-arm that runs on each processor: a job file in, detections out."""

from __future__ import annotations

import json
import platform
import sys
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

from uw_detector import Detector
from uw_detector.imaging.files import read_image

job = json.loads(Path(sys.argv[1]).read_text())
print(
    f"{platform.machine()}, Python {platform.python_version()}, NumPy {np.__version__}, "
    f"OpenCV {cv2.__version__}, ONNX Runtime {onnxruntime.__version__}",
    flush=True,
)
frames = [read_image(Path(path)) for path in job["frames"]]
results = []
for settings in job["detectors"]:
    found = map(Detector(**settings), frames)
    results.append([[f.boxes.tolist(), f.scores.tolist(), f.class_ids.tolist()] for f in found])
Path(sys.argv[2]).write_text(json.dumps(results))
