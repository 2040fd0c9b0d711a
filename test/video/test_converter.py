import av
import cv2
import numpy as np
import pytest
from av.video.reformatter import ColorRange, Colorspace

from uw_detector.video.converter import Converter


def decoded(width, height, format="yuv420p", space=Colorspace.ITU709, span=ColorRange.MPEG):
    patches = np.random.default_rng(0).integers(0, 256, (3, 4, 3), np.uint8)
    frame = av.VideoFrame.from_ndarray(cv2.resize(patches, (width, height)), "bgr24")
    return frame.reformat(format=format, dst_colorspace=space, dst_color_range=span)


@pytest.mark.parametrize("space", [Colorspace.ITU709, Colorspace.ITU601])
@pytest.mark.parametrize(
    ("format", "span"),
    [("yuv420p", ColorRange.MPEG), ("yuv420p", ColorRange.JPEG), ("yuvj420p", ColorRange.JPEG)],
)
def test_a_reduced_picture_has_the_colours_of_the_whole_one(format, span, space):
    convert, frame = Converter(), decoded(1920, 1080, format, space, span)
    whole, reduced = convert(frame), convert(frame, 640)
    assert (whole[1:], reduced[1:]) == ((1920, 1080, 1), (1920, 1080, 3))
    assert cv2.absdiff(cv2.resize(whole.image, (640, 360)), reduced.image).mean() < 0.7


@pytest.mark.parametrize(
    ("width", "height", "format", "reduction"),
    [
        (3840, 2160, "yuv420p", 6),
        (1080, 1920, "yuv420p", 3),
        (1920, 1088, "yuv420p", 2),
        (1279, 720, "yuv420p", 1),
        (1282, 720, "yuv420p", 1),
        (320, 240, "yuv420p", 1),
        (1920, 1080, "yuv420p10le", 1),
    ],
)
def test_a_picture_shrinks_only_by_a_factor_that_keeps_every_place(
    width, height, format, reduction
):
    picture = Converter()(decoded(width, height, format), 640)
    assert picture[1:] == (width, height, reduction)
    assert picture.image.shape == (height // reduction, width // reduction, 3)
