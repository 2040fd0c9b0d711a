"""The node keeps to the rclpy that Humble has."""

from pathlib import Path

import pytest

import uw_detector.ros

LATER_THAN_HUMBLE = [
    "add_post_set_parameters_callback",
    "add_pre_set_parameters_callback",
    "matched=",
    "BEST_AVAILABLE",
    "best_available",
    "rclpy.parameter_client",
    "with rclpy.init",
]


@pytest.mark.parametrize("name", LATER_THAN_HUMBLE)
def test_nothing_newer_is_used(name):
    sources = list(Path(uw_detector.ros.__file__).parent.rglob("*.py"))
    assert sources
    assert [path.name for path in sources if name in path.read_text()] == []
