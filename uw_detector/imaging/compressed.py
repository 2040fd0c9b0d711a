"""From the JPEG, PNG or TIFF in a sensor_msgs/CompressedImage to 8-bit BGR."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np

from uw_detector.detections import Detections
from uw_detector.errors import UwDetectorError
from uw_detector.imaging.encodings import PACKINGS, BitDepth, check_size, pixels_to_bgr
from uw_detector.support.arrays import Image

if TYPE_CHECKING:
    from uw_detector.imaging.encodings import Bytes

JPEG, PNG, TIFF = b"\xff\xd8", b"\x89PNG", (b"II*\0", b"MM\0*")
BMP = b"BM"
JPEG_SIZE_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
JPEG_SCAN_MARKER, JPEG_END = 0xDA, b"\xff\xd9"
JPEG_MARKER = re.compile(rb"\xff[\xc0-\xfe]")
TIFF_WIDTH, TIFF_HEIGHT, TIFF_SHORT = 256, 257, 3
REDUCTIONS = {
    8: cv2.IMREAD_REDUCED_COLOR_8,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    1: cv2.IMREAD_COLOR,
}
# image_transport writes "<original encoding>; <codec> compressed <stored encoding>".
FORMAT = re.compile(r"(\w+)\s*;\s*\w+ compressed\s*(\w*)")
NOT_IMAGE_FILES = ("compressedDepth", "zstd")
PLAIN_ENCODINGS = {1: "mono8", 3: "bgr8", 4: "bgra8"}


class Picture(NamedTuple):
    """A frame's pixels, `reduction` times smaller than its own `width` and `height`."""

    image: Image
    width: int
    height: int
    reduction: int = 1

    def to_source(self, found: Detections) -> Detections:
        """Objects found in `image`, in the frame's own pixels."""
        if self.reduction == 1:
            return found
        limits = (self.width, self.height) * 2
        return found.with_boxes(np.minimum(found.boxes * self.reduction, limits))


# Makes a frame's picture when it is wanted: whole, or given a long side, perhaps reduced.
Pixels = Callable[[int | None], Picture]


def decode_compressed(data: Bytes, format: str = "", depth: BitDepth | None = None) -> Image:
    """The frame at full size. Give the frames of one stream the same `depth`."""
    return decode_picture(data, format, depth).image


def decode_picture(
    data: Bytes, format: str = "", depth: BitDepth | None = None, long_side: int | None = None
) -> Picture:
    """The frame, reduced if it is a JPEG that would still be `long_side` pixels long."""
    for name in NOT_IMAGE_FILES:
        if name.lower() in format.lower():
            raise UwDetectorError(f"{name} is not an image file: use a raw, JPEG or PNG topic")
    file = bytes(data)
    width, height = stored_size(file)
    check_size(width, height)
    named = FORMAT.match(format.strip().lower())
    encoding = (named[2] or named[1]) if named else ""
    mosaic = encoding.startswith("bayer")
    reduction, flags = 1, cv2.IMREAD_UNCHANGED
    if file.startswith(JPEG) and not mosaic:
        if long_side:
            spare = max(width, height) / long_side
            reduction = next((factor for factor in REDUCTIONS if factor <= spare), 1)
        # Boxes belong to the pixels as the camera stored them, whatever EXIF says.
        flags = REDUCTIONS[reduction] | cv2.IMREAD_IGNORE_ORIENTATION
    try:
        pixels = cv2.imdecode(np.frombuffer(file, np.uint8), flags)
    except cv2.error:
        pixels = None
    if pixels is None:
        raise UwDetectorError("the compressed image is damaged")
    pixels = np.atleast_3d(pixels)
    channels = pixels.shape[2]
    if pixels.dtype not in (np.uint8, np.uint16) or channels not in PLAIN_ENCODINGS:
        raise UwDetectorError(f"the compressed image holds {channels} x {pixels.dtype}, not colour")
    if channels > 1 and encoding.startswith("rgb"):
        encoding = "rgb8" if channels == 3 else "rgba8"
    elif not (mosaic and channels == 1 and encoding in PACKINGS):
        encoding = PLAIN_ENCODINGS[channels]
    image = pixels_to_bgr(pixels, PACKINGS[encoding].conversion, depth)
    return Picture(image, width, height, reduction)


def stored_size(file: bytes) -> tuple[int, int]:
    """The width and height in an image file's header. Refuses a JPEG that is cut short."""
    try:
        if file.startswith(JPEG):
            return _jpeg_size(file)
        if file.startswith(PNG):
            width, height = struct.unpack_from(">II", file, 16)
            return width, height
        if file.startswith(TIFF):
            return _tiff_size(file)
        if file.startswith(BMP):
            is_oldest = file[14:15] == b"\x0c"
            width, height = struct.unpack_from("<HH" if is_oldest else "<ii", file, 18)
            return width, abs(height)
        if file.startswith(b"RIFF") and file[8:12] == b"WEBP":
            return _webp_size(file)
    except (struct.error, KeyError) as error:
        raise UwDetectorError("the compressed image's header is damaged") from error
    raise UwDetectorError("the compressed image is not a JPEG, PNG, TIFF, WebP or BMP file")


def _jpeg_size(file: bytes) -> tuple[int, int]:
    position, size = len(JPEG), None
    while marker := JPEG_MARKER.search(file, position):
        position = marker.end()
        if marker[0][1] in JPEG_SIZE_MARKERS and size is None:
            height, width = struct.unpack_from(">HH", file, position + 3)
            size = width, height
        elif marker[0][1] == JPEG_SCAN_MARKER:
            # libjpeg would fill the missing rows with grey, and the animals there would vanish.
            if size and file.rfind(JPEG_END, position) >= 0:
                return size
            break
        position += struct.unpack_from(">H", file, position)[0]
    raise UwDetectorError("the JPEG is cut short")


def _webp_size(file: bytes) -> tuple[int, int]:
    if file[12:16] == b"VP8 ":
        width, height = struct.unpack_from("<HH", file, 26)
        return width & 0x3FFF, height & 0x3FFF
    # Lossless and extended files store each side less one.
    start, bits = (21, 14) if file[12:16] == b"VP8L" else (24, 24)
    both = int.from_bytes(file[start : start + 6], "little")
    return both % 2**bits + 1, (both >> bits) % 2**bits + 1


def _tiff_size(file: bytes) -> tuple[int, int]:
    order = "<" if file.startswith(b"II") else ">"
    (directory,) = struct.unpack_from(f"{order}I", file, 4)
    (count,) = struct.unpack_from(f"{order}H", file, directory)
    values: dict[int, int] = {}
    for entry in range(directory + 2, directory + 2 + 12 * count, 12):
        tag, kind = struct.unpack_from(f"{order}HH", file, entry)
        (value,) = struct.unpack_from(order + ("H" if kind == TIFF_SHORT else "I"), file, entry + 8)
        values.setdefault(tag, value)
    return values[TIFF_WIDTH], values[TIFF_HEIGHT]
