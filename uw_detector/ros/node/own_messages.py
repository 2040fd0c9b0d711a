"""The types of uw_detector_msgs, which are None where that package has not been built."""

try:
    from uw_detector_msgs.msg import Counts, Statistics
    from uw_detector_msgs.srv import Detect, ResetCounts
except ImportError:
    Counts = Statistics = Detect = ResetCounts = None

__all__ = ["CURE", "Counts", "Detect", "ResetCounts", "Statistics"]

CURE = (
    "uw_detector_msgs is not built, so there are no statistics, counts or detect service: "
    "in your workspace, run `ln -s uw_detector/uw_detector_msgs src/` and build again"
)
