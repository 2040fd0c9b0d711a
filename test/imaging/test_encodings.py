import numpy as np
import pytest
from camera_frames import BAYER, COLOUR, MONO, YUV, raw_fields
from hypothesis import given, settings
from hypothesis import strategies as st

from uw_detector import UwDetectorError
from uw_detector.imaging.encodings import FRAMES_REMEMBERED, BitDepth, to_bgr

ROWS, COLUMNS = np.mgrid[:24, :36]
SCENE = np.dstack([180 + ROWS, 110 + COLUMNS, 70 - ROWS]).astype(np.uint8)
GREY = np.dstack([SCENE @ [0.114, 0.587, 0.299]] * 3)


def error(image, expected):
    assert (image.shape, image.dtype) == (expected.shape, np.uint8)
    return np.abs(image.astype(float) - expected).max()


@pytest.mark.parametrize("encoding", COLOUR + BAYER + YUV + MONO)
def test_every_encoding_with_any_padding_and_byte_order(encoding):
    tolerance = 0 if encoding in COLOUR else 3
    for padding in (0, 1, 7, 64):
        for order in (0, 1):
            image = to_bgr(**raw_fields(SCENE, encoding, padding, order))
            assert error(image, GREY if encoding in MONO else SCENE) <= tolerance


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
@pytest.mark.parametrize("encoding", ["rgb16", "rgba16", "bayer_grbg16"])
def test_sensors_that_use_fewer_than_16_bits_keep_their_brightness(encoding, bits):
    assert error(to_bgr(**raw_fields(SCENE, encoding, bits=bits)), SCENE) <= 2


def test_a_dark_frame_keeps_its_streams_scale():
    depth = BitDepth()
    to_bgr(**raw_fields(SCENE, "bgr16", bits=12), depth=depth)
    assert error(to_bgr(**raw_fields(SCENE // 8, "bgr16", bits=12), depth=depth), SCENE // 8) == 0


def test_a_stream_recovers_from_a_corrupt_frame():
    depth = BitDepth()
    to_bgr(**raw_fields(SCENE, "bgr16", bits=16), depth=depth)
    for _ in range(FRAMES_REMEMBERED):
        image = to_bgr(**raw_fields(SCENE, "bgr16", bits=10), depth=depth)
    assert error(image, SCENE) == 0


def test_bgr_is_not_copied():
    fields = raw_fields(SCENE, "bgr8", padding=5)
    assert np.shares_memory(to_bgr(**fields), np.frombuffer(fields["data"], np.uint8))


@pytest.mark.parametrize(
    ("encoding", "change"),
    [("rgb8", {"step": 0}), ("rgb8", {"encoding": "RGB8"}), ("nv21", {"step": 54})],
)
def test_loosely_filled_fields_give_the_same_pixels(encoding, change):
    fields = raw_fields(SCENE, encoding)
    assert np.array_equal(to_bgr(**fields | change), to_bgr(**fields))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data": bytes(100)}, "holds 100 bytes, but its size needs 2592"),
        ({"data": b""}, "holds 0 bytes"),
        ({"step": 36}, "step is 36 bytes, but a row needs 108"),
        ({"width": 0}, "empty"),
        ({"width": 2**32 - 1, "height": 2**32 - 1}, "over the limit of 64,000,000 pixels"),
        ({"encoding": "32FC1"}, "'32FC1' is not supported"),
        ({"encoding": "yuyv", "width": 35}, "must be even"),
        ({"encoding": "nv21", "height": 23}, "must be even"),
    ],
)
def test_a_broken_frame_is_refused_with_the_cause(change, message):
    with pytest.raises(UwDetectorError, match=message):
        to_bgr(**raw_fields(SCENE, "bgr8") | change)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(
    st.integers(0, 2000),
    st.integers(0, 9),
    st.integers(0, 9),
    st.integers(0, 80),
    st.sampled_from(COLOUR + BAYER + YUV + MONO),
)
def test_any_fields_give_an_image_of_their_size_or_a_clear_error(
    length, width, height, step, encoding
):
    try:
        image = to_bgr(bytes(length), width, height, step, encoding)
    except UwDetectorError:
        return
    assert (image.shape, image.dtype) == ((height, width, 3), np.uint8)
