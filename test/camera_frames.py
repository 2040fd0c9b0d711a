"""Writes a BGR image as cameras publish it, from ROS's definitions and without our decoder."""

import cv2
import numpy as np

CHANNELS = {"bgr": [0, 1, 2], "rgb": [2, 1, 0], "bgra": [0, 1, 2, 3], "rgba": [2, 1, 0, 3]}
PATTERNS = ("rggb", "bggr", "gbrg", "grbg")
COLOUR = [f"{name}{bits}" for name in CHANNELS for bits in (8, 16)] + ["8UC3", "8UC4", "16UC3"]
BAYER = [f"bayer_{pattern}{bits}" for pattern in PATTERNS for bits in (8, 16)]
YUV = ["yuv422", "uyvy", "yuv422_yuy2", "yuyv", "nv21", "nv12"]
MONO = ["mono8", "mono16", "8UC1", "16UC1"]
PLAIN = {"8UC1": "mono8", "16UC1": "mono16", "8UC3": "bgr8", "16UC3": "bgr16", "8UC4": "bgra8"}


def mosaic(bgr, pattern):
    result = np.empty(bgr.shape[:2], bgr.dtype)
    for place, colour in enumerate(pattern):
        cells = np.s_[place // 2 :: 2, place % 2 :: 2]
        result[cells] = bgr[..., "bgr".index(colour)][cells]
    return result


def _yuv(bgr, encoding):
    blue, green, red = np.moveaxis(bgr / 255, 2, 0)  # BT.601, limited range
    y = 16 + 65.481 * red + 128.553 * green + 24.966 * blue
    u = (128 - 37.797 * red - 74.203 * green + 112 * blue)[:, ::2]
    v = (128 + 112 * red - 93.786 * green - 18.214 * blue)[:, ::2]
    if encoding.startswith("nv"):
        colour = np.dstack([v, u] if encoding == "nv21" else [u, v])[::2]
        return np.vstack([y, colour.reshape(len(colour), -1)])
    even, odd = y[:, ::2], y[:, 1::2]
    return np.dstack([u, even, v, odd] if encoding in ("yuv422", "uyvy") else [even, u, odd, v])


def raw_fields(bgr, encoding, padding=0, is_bigendian=0, bits=16):
    """The fields of a sensor_msgs/Image. 16-bit samples use their lowest `bits`."""
    name = PLAIN.get(encoding, encoding)
    if name in YUV:
        samples = _yuv(bgr, name).round().astype(np.uint8)
    else:
        if name.startswith("bayer"):
            samples = mosaic(bgr, name[6:10])
        elif name.startswith("mono"):
            samples = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
        else:
            samples = cv2.cvtColor(bgr, cv2.COLOR_BGR2BGRA)[..., CHANNELS[name.rstrip("168")]]
        if name.endswith("16"):
            samples = (samples * ((2**bits - 1) / 255)).round()
            if name[3] == "a":
                samples[..., 3] = 65535
            samples = samples.astype(">u2" if is_bigendian else "<u2")
    rows = np.frombuffer(samples.tobytes(), np.uint8).reshape(len(samples), -1)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=255)
    return {
        "data": rows.tobytes(),
        "width": bgr.shape[1],
        "height": bgr.shape[0],
        "step": rows.shape[1],
        "encoding": encoding,
        "is_bigendian": is_bigendian,
    }


def encoded(pixels, suffix, *options):
    return cv2.imencode(suffix, pixels, options)[1].tobytes()


def compressed_forms(bgr):
    """(CompressedImage.format, data, whether colour survives) for each form that is published."""
    jpeg, rgb, bayer = encoded(bgr, ".jpg"), bgr[..., ::-1], mosaic(bgr, "rggb")
    grey = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
    return [
        ("jpeg", jpeg, True),
        ("jpg", jpeg + bytes(500), True),  # USB cameras send their whole buffer
        ("", jpeg, True),
        ("png", encoded(bgr, ".png"), True),
        ("png", encoded(cv2.cvtColor(bgr, cv2.COLOR_BGR2BGRA), ".png"), True),
        ("png", encoded(grey, ".png"), False),
        ("jpeg", encoded(grey, ".jpg"), False),
        ("rgb8; jpeg compressed bgr8", jpeg, True),
        ("rgb16; png compressed bgr16", encoded(bgr.astype(np.uint16) * 257, ".png"), True),
        ("rgb16; png compressed bgr16", encoded(bgr.astype(np.uint16) * 16, ".png"), True),
        ("rgb8; jpeg compressed rgb8", encoded(rgb, ".jpg"), True),
        ("rgb8; tiff compressed ", encoded(rgb, ".tiff"), True),
        ("bayer_rggb8; jpeg compressed mono8", encoded(grey, ".jpg"), False),
        ("bayer_rggb8; png compressed ", encoded(bayer, ".png"), True),
        ("bayer_rggb8; jpeg compressed ", encoded(bayer, ".jpg"), True),
    ]
