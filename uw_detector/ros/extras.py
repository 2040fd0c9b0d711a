"""The types of uw_detector_msgs, which are None where that package has not been built."""

try:
    from uw_detector_msgs.msg import Statistics
    from uw_detector_msgs.srv import Detect
except ImportError:
    Statistics = Detect = None

__all__ = ["CURE", "Detect", "Statistics"]

CURE = (
    "uw_detector_msgs is not built, so there are no statistics and no detect service: "
    "in your workspace, run `ln -s uw_detector/uw_detector_msgs src/` and build again"
)
