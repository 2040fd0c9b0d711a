"""From the pixel layouts of sensor_msgs/Image to 8-bit BGR."""

from __future__ import annotations

from array import array
from collections import deque
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np

from uw_detector.errors import UwDetectorError
from uw_detector.support.arrays import Array, Image

if TYPE_CHECKING:
    Bytes = bytes | bytearray | memoryview | array[int] | Array

MAX_PIXELS = 64_000_000  # an 8K frame has 33 million
SENSOR_BITS = (10, 12, 14, 16)
FRAMES_REMEMBERED = 100


class Packing(NamedTuple):
    channels: int
    conversion: int | None  # OpenCV's code for the step to BGR
    sample_bytes: int = 1


# OpenCV names a Bayer pattern by its second row and column, ROS by its first.
_PACKINGS_8_BIT = {
    "bgr": Packing(3, None),
    "rgb": Packing(3, cv2.COLOR_RGB2BGR),
    "bgra": Packing(4, cv2.COLOR_BGRA2BGR),
    "rgba": Packing(4, cv2.COLOR_RGBA2BGR),
    "mono": Packing(1, cv2.COLOR_GRAY2BGR),
    "bayer_rggb": Packing(1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr": Packing(1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg": Packing(1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg": Packing(1, cv2.COLOR_BayerGB2BGR),
}
PACKINGS = {
    f"{name}{bits}": packing._replace(sample_bytes=bits // 8)
    for name, packing in _PACKINGS_8_BIT.items()
    for bits in (8, 16)
}
# An encoding that names no colours is taken in OpenCV's order, as the BlueROV2's 8UC3 is.
PACKINGS |= {
    f"{bits}uc{PACKINGS[f'{name}{bits}'].channels}": PACKINGS[f"{name}{bits}"]
    for name in ("mono", "bgr", "bgra")
    for bits in (8, 16)
}
PACKINGS |= dict.fromkeys(("yuv422", "uyvy"), Packing(2, cv2.COLOR_YUV2BGR_UYVY))
PACKINGS |= dict.fromkeys(("yuv422_yuy2", "yuyv"), Packing(2, cv2.COLOR_YUV2BGR_YUY2))
TWO_PLANES = {"nv21": cv2.COLOR_YUV2BGR_NV21, "nv12": cv2.COLOR_YUV2BGR_NV12}


class BitDepth:
    """How many of its 16 bits one stream uses, judged by its recent frames.

    So a dark frame is not brightened, and a corrupt one does not darken the stream for good.
    """

    def __init__(self, choices: tuple[int, ...] = SENSOR_BITS) -> None:
        self._choices = choices
        self._peaks: deque[int] = deque(maxlen=FRAMES_REMEMBERED)

    def to_8_bit(self, pixels: Array) -> Image:
        self._peaks.append(int(pixels.max()))
        peak = max(self._peaks)
        bits = next(bits for bits in self._choices if peak < 2**bits)
        return np.asarray(cv2.convertScaleAbs(pixels, alpha=255 / (2**bits - 1)), np.uint8)


def check_size(width: int, height: int) -> None:
    if width < 1 or height < 1:
        raise UwDetectorError(f"the image is empty ({width}x{height})")
    if width * height > MAX_PIXELS:
        raise UwDetectorError(
            f"the image is {width}x{height}, over the limit of {MAX_PIXELS:,} pixels"
        )


def to_bgr(
    data: Bytes,
    width: int,
    height: int,
    step: int,
    encoding: str,
    is_bigendian: bool | int = False,
    depth: BitDepth | None = None,
) -> Image:
    """A raw frame's pixels, as a view of `data` if they are BGR already.

    Give the frames of one stream the same `depth`.
    """
    check_size(width, height)
    buffer = np.frombuffer(data, np.uint8)
    name = encoding.strip().lower()
    if name in TWO_PLANES:
        _check_even(name, width, height)
        # Some drivers count the colour plane in the step, so that step x height is the size.
        if step * 2 == width * 3 and len(buffer) == step * height:
            step = width
        planes = padded_rows(buffer, height * 3 // 2, width, step)
        return np.asarray(cv2.cvtColor(planes, TWO_PLANES[name]), np.uint8)
    if name not in PACKINGS:
        raise UwDetectorError(
            f"the encoding {encoding[:40]!r} is not supported: publish colour, mono or Bayer "
            "in 8 or 16 bits, YUV 4:2:2, NV12 or NV21"
        )
    packing = PACKINGS[name]
    if packing.channels == 2:
        _check_even(name, width)
    pixels = padded_rows(buffer, height, width * packing.channels * packing.sample_bytes, step)
    if packing.sample_bytes == 2:
        samples = np.ascontiguousarray(pixels).view(">u2" if is_bigendian else "<u2")
        pixels = samples.astype(np.uint16, copy=False)
    return pixels_to_bgr(pixels.reshape(height, width, -1), packing.conversion, depth)


def pixels_to_bgr(pixels: Array, conversion: int | None, depth: BitDepth | None) -> Image:
    """H x W x channels samples, of 8 or 16 bits, through one of OpenCV's conversions."""
    if pixels.dtype == np.uint16:
        if pixels.shape[2] == 4:  # an opaque alpha would pass for a full-range sample
            pixels = cv2.cvtColor(pixels, cv2.COLOR_BGRA2BGR)
            conversion = cv2.COLOR_RGB2BGR if conversion == cv2.COLOR_RGBA2BGR else None
        pixels = (depth or BitDepth()).to_8_bit(pixels)
    return np.asarray(pixels if conversion is None else cv2.cvtColor(pixels, conversion), np.uint8)


def padded_rows(buffer: Array, count: int, length: int, step: int) -> Array:
    """A view of `count` rows of `length` bytes, without their padding."""
    if step == 0 and len(buffer) == count * length:  # hand-written publishers leave it unset
        step = length
    if step < length:
        raise UwDetectorError(f"the image's step is {step} bytes, but a row needs {length}")
    needed = step * (count - 1) + length
    if len(buffer) < needed:
        raise UwDetectorError(f"the image holds {len(buffer)} bytes, but its size needs {needed}")
    rows: Array = np.ndarray((count, length), np.uint8, buffer, strides=(step, 1))
    return rows


def _check_even(encoding: str, *sides: int) -> None:
    if any(side % 2 for side in sides):
        raise UwDetectorError(f"{encoding} shares colour between pixels, so its size must be even")
