import struct

import cv2
import numpy as np
import pytest
from camera_frames import compressed_forms, encoded
from hypothesis import given, settings
from hypothesis import strategies as st

from uw_detector import Detections, UwDetectorError
from uw_detector.imaging.compressed import decode_compressed, decode_picture, stored_size

ROWS, COLUMNS = np.mgrid[:48, :64]
SCENE = np.dstack([180 + ROWS, 110 + COLUMNS, 70 - ROWS]).astype(np.uint8)
GREY = np.dstack([SCENE @ [0.114, 0.587, 0.299]] * 3)
FORMS = compressed_forms(SCENE)
JPEG = encoded(SCENE, ".jpg")


def with_segment(jpeg, payload):
    return jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(payload) + 2) + payload + jpeg[2:]


@pytest.mark.parametrize(("format", "data", "colour"), FORMS, ids=[form[0] for form in FORMS])
def test_every_published_form(format, data, colour):
    image = decode_compressed(data, format)
    assert (image.shape, image.dtype) == (SCENE.shape, np.uint8)
    assert np.abs(image - (SCENE if colour else GREY).astype(float)).mean() < 2


@pytest.mark.parametrize(
    ("format", "name"),
    [("16UC1; compressedDepth png", "compressedDepth"), ("rgb8; zstd", "zstd"), ("avif", "JPEG")],
)
def test_what_is_not_an_image_file_is_refused_by_name(format, name):
    with pytest.raises(UwDetectorError, match=name):
        decode_compressed(bytes(12) + encoded(SCENE, ".png"), format)


@pytest.mark.parametrize("progressive", [0, 1])
def test_a_jpeg_cut_anywhere_is_refused_even_with_a_whole_thumbnail(progressive):
    whole = with_segment(encoded(SCENE, ".jpg", cv2.IMWRITE_JPEG_PROGRESSIVE, progressive), JPEG)
    assert decode_compressed(whole).shape == SCENE.shape
    for length in range(len(whole)):
        with pytest.raises(UwDetectorError):
            decode_compressed(whole[:length])


def test_exif_rotation_is_ignored():
    exif = b"Exif\0\0II*\0" + struct.pack("<IHHHIII", 8, 1, 0x112, 3, 1, 6, 0)
    assert np.array_equal(decode_compressed(with_segment(JPEG, exif)), decode_compressed(JPEG))


@pytest.mark.parametrize(("suffix", "layout"), [(".jpg", ">H"), (".png", ">I"), (".tiff", "<H")])
def test_the_pixel_limit_is_checked_before_decoding(suffix, layout, monkeypatch):
    file = encoded(np.zeros((1234, 1111), np.uint8), suffix)
    assert stored_size(file) == (1111, 1234)
    for side in (1111, 1234):
        file = file.replace(struct.pack(layout, side), struct.pack(layout, 30000))
    monkeypatch.delattr(cv2, "imdecode")
    with pytest.raises(UwDetectorError, match="30000x30000, over the limit"):
        decode_compressed(file)


@pytest.mark.parametrize(
    ("long_side", "reduction"), [(None, 1), (992, 1), (640, 2), (480, 4), (256, 4), (64, 8)]
)
def test_a_jpeg_shrinks_only_while_it_covers_the_input(long_side, reduction):
    image = np.zeros((1081, 1921, 3), np.uint8)
    image[400:, 800:] = 255
    picture = decode_picture(encoded(image, ".jpg"), long_side=long_side)
    assert picture[1:] == (1921, 1081, reduction)
    rows, columns = np.nonzero(picture.image[..., 0] > 127)
    box = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
    assert picture.to_source(Detections(box, 1, 0)).boxes.tolist() == [[800, 400, 1921, 1081]]


def test_a_mosaic_is_never_reduced():
    assert decode_picture(FORMS[-1][1], FORMS[-1][0], long_side=8).reduction == 1


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.sampled_from(FORMS), st.integers(0, 700), st.integers(0, 255))
def test_a_corrupt_byte_gives_an_image_or_a_clear_error(form, place, value):
    data = bytearray(form[1])
    data[place % len(data)] = value
    try:
        image = decode_compressed(data, form[0])
    except UwDetectorError:
        return
    assert (image.shape, image.dtype) == ((*stored_size(bytes(data))[::-1], 3), np.uint8)
