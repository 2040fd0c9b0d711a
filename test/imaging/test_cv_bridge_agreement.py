"""cv_bridge as the reference, in whichever Python has it (Debian: python3-cv-bridge)."""

import json
import subprocess
import sys

import numpy as np
import pytest
from camera_frames import BAYER, COLOUR, MONO, YUV, raw_fields

from uw_detector.imaging.encodings import to_bgr

CONVERT = """
import json, sys
from cv_bridge import CvBridge
from sensor_msgs.msg import Image

converted = []
for fields in json.load(sys.stdin):
    message = Image(**{**fields, "data": bytes(fields["data"])})
    try:
        converted.append(CvBridge().imgmsg_to_cv2(message, "bgr8").tolist())
    except Exception:
        converted.append(None)
json.dump(converted, sys.stdout)
"""


def ask_cv_bridge(frames):
    request = json.dumps([{**fields, "data": list(fields["data"])} for fields in frames])
    # -I, so that the system's Python sees none of this environment's packages.
    for python in ([sys.executable], ["/usr/bin/python3", "-I"]):
        run = subprocess.run(
            ["env", *python, "-c", CONVERT], input=request, capture_output=True, text=True
        )
        if run.returncode == 0:
            return json.loads(run.stdout)
    pytest.skip("no Python here has a working cv_bridge")


def test_pixels_equal_cv_bridges_wherever_it_can_convert():
    noise = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8)
    frames = [
        raw_fields(noise, encoding, is_bigendian=order)
        for encoding in COLOUR + BAYER + YUV + MONO
        for order in (0, 1)
    ]
    compared = set()
    for fields, reference in zip(frames, ask_cv_bridge(frames), strict=True):
        if reference is not None:
            compared.add(fields["encoding"])
            rounding = 1 if "16" in fields["encoding"] else 0
            difference = np.abs(to_bgr(**fields) - np.array(reference)).max()
            assert difference <= rounding, fields["encoding"]
    assert compared >= {"rgb8", "bgra8", "rgb16", "mono8", "mono16", "yuv422", *BAYER}
