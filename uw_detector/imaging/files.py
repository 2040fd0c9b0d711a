"""Image files."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

import cv2
import numpy as np

from uw_detector.errors import UwDetectorError
from uw_detector.imaging.compressed import JPEG, PNG, stored_size
from uw_detector.imaging.encodings import SENSOR_BITS, BitDepth, check_size, pixels_to_bgr
from uw_detector.support.arrays import Image

JPEG_SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif")
IMAGE_SUFFIXES = (*JPEG_SUFFIXES, ".png", ".bmp", ".tif", ".tiff", ".webp")
# EXIF's orientation entry, in either byte order, with a value that swaps width and height.
QUARTER_TURN = re.compile(rb"\x01\x12\0\x03\0\0\0\x01\0[\5-\10]|\x12\x01\x03\0\x01\0\0\0[\5-\10]")


def is_image_name(name: str) -> bool:
    """Hidden files are not images: macOS leaves a `._name.jpg` beside each real one."""
    return name.lower().endswith(IMAGE_SUFFIXES) and not name.startswith(".")


def natural_order(path: Path | str) -> tuple[list[str | int], str]:
    """A sort key that puts frame2 before frame10."""
    pieces = re.split(r"([0-9]+)", str(path).casefold())
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], str(path)


def read_image(path: Path) -> Image:
    """A photograph is turned upright by its EXIF data, as labelling tools show it."""
    with _contents(path) as file:
        return _decode(file)


def image_size(path: Path) -> tuple[int, int]:
    """The width and height that `read_image` would give, from the header where it can be."""
    with _contents(path) as file:
        turned = (b"Exif\0" in file or b"eXIf" in file) and QUARTER_TURN.search(file)
        if file.startswith((JPEG, PNG)) and not turned:
            return stored_size(file)
        height, width, _ = _decode(file).shape
        return width, height


def shrunk(image: Image, long_side: int) -> Image:
    """The image itself if it is small enough already."""
    scale = long_side / max(image.shape[:2])
    if scale >= 1:
        return image
    size = [max(1, round(side * scale)) for side in image.shape[1::-1]]
    return cast(Image, cv2.resize(image, size, interpolation=cv2.INTER_AREA))


@contextmanager
def _contents(path: Path) -> Iterator[bytes]:
    try:
        yield path.read_bytes()
    except (UwDetectorError, OSError, cv2.error) as error:
        cause = error if isinstance(error, UwDetectorError) else getattr(error, "strerror", None)
        raise UwDetectorError(f"cannot read {path}: {cause or 'it is damaged'}") from error


def _decode(file: bytes) -> Image:
    check_size(*stored_size(file))
    image = cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    if image is None or image.dtype not in (np.uint8, np.uint16):
        raise UwDetectorError("it is damaged" if image is None else f"it holds {image.dtype}")
    # A converter may have widened 8 bits to 16 without scaling them.
    return pixels_to_bgr(image, None, BitDepth((8, *SENSOR_BITS)))
