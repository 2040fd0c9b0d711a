"""Image files."""

from __future__ import annotations

from pathlib import Path
from typing import cast

import cv2
import numpy as np

from uw_detector.arrays import Image
from uw_detector.errors import UwDetectorError

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")


def is_image_name(name: str) -> bool:
    """Hidden files are not images: macOS leaves a `._name.jpg` beside each real one."""
    return name.lower().endswith(IMAGE_SUFFIXES) and not name.startswith(".")


def read_image(path: Path) -> Image:
    data = np.fromfile(path, np.uint8)
    image = cv2.imdecode(data, cv2.IMREAD_COLOR) if data.size else None
    if image is None:
        raise UwDetectorError(f"{path} is not a readable image")
    return cast(Image, image)
