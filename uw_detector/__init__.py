"""Finds sea cucumbers, urchins, scallops and starfish in underwater camera frames."""

from importlib import import_module
from typing import TYPE_CHECKING

from uw_detector.errors import UwDetectorError

if TYPE_CHECKING:
    from uw_detector.detections import Detections
    from uw_detector.detector import Detector

__all__ = ["Detections", "Detector", "UwDetectorError"]
__version__ = "0.7.1"


def __getattr__(name: str) -> object:
    # Imported on first use, so that `uw-detector --help` loads neither NumPy nor OpenCV.
    if name in ("Detections", "Detector"):
        return getattr(import_module(f"{__name__}.{name.lower()}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
