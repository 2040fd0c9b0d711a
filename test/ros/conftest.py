"""Tests here run real nodes over real DDS, on this host only."""

import os
from importlib.util import find_spec

import pytest

from uw_detector.ros.transport import large_frame_profile, private_environment

# Humble always checks the types of a message's fields. Later releases must be asked to.
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"


@pytest.fixture(scope="session")
def ros():
    """Sets the environment up for DDS. Skips where ROS 2 is missing."""
    if not (find_spec("rclpy") and find_spec("vision_msgs")):
        pytest.skip("needs rclpy and vision_msgs: run scripts/setup and `source scripts/env`")
    private = private_environment()
    os.environ.clear()
    os.environ.update(private | large_frame_profile(private))
    # Away from the default domain, where a vehicle may be, and from other runs of this suite.
    os.environ["ROS_DOMAIN_ID"] = str(1 + os.getpid() % 100)


@pytest.fixture
def rig(ros, blob_model, tmp_path):
    """Cameras, listeners and a detector node, in a namespace of their own. See rig.py."""
    from rig import Rig

    with Rig(blob_model, tmp_path) as rig:
        yield rig
