import struct

import cv2
import numpy as np
import pytest
from labelled_sets import HEIGHT, WIDTH, write, write_image
from PIL import Image

from uw_detector import UwDetectorError
from uw_detector.imaging.files import (
    IMAGE_SUFFIXES,
    image_size,
    is_image_name,
    natural_order,
    read_image,
)


@pytest.mark.parametrize("suffix", IMAGE_SUFFIXES)
def test_size_and_pixels_of_every_format(tmp_path, suffix):
    path = write_image(tmp_path / f"海胆 1{suffix}", [("echinus", 32, 32)])
    assert image_size(path) == (WIDTH, HEIGHT)
    assert read_image(path)[48, 48].tolist() == pytest.approx([0, 255, 0], abs=5)


@pytest.mark.parametrize(("order", "mark"), [("<", b"II"), (">", b"MM")])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_size_follows_exif_orientation(tmp_path, order, mark, orientation):
    exif = (
        b"Exif\0\0"
        + mark
        + struct.pack(f"{order}HIHHHIHHI", 42, 8, 1, 274, 3, 1, orientation, 0, 0)
    )
    path = write_image(tmp_path / "a.jpg")
    jpeg = path.read_bytes()
    write(path, jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + jpeg[2:])
    expected = (HEIGHT, WIDTH) if orientation >= 5 else (WIDTH, HEIGHT)
    assert image_size(path) == read_image(path).shape[1::-1] == expected


@pytest.mark.parametrize("name", ["a.png", "a.webp", "a.jfif"])
def test_any_kind_of_file_is_turned_by_its_exif(tmp_path, name):
    exif = Image.Exif()
    exif[274] = 6
    Image.new("RGB", (40, 20)).save(tmp_path / name, exif=exif)
    assert is_image_name(name)
    assert image_size(tmp_path / name) == read_image(tmp_path / name).shape[1::-1] == (20, 40)


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.bmp", {}), ("a.webp", {}), ("a.webp", {"lossless": True}), ("a.webp", {"exif": b"Exif"})],
)
def test_the_size_limit_holds_before_decoding(tmp_path, monkeypatch, name, options):
    Image.new("RGB", (301, 17)).save(tmp_path / name, **options)
    monkeypatch.setattr("uw_detector.imaging.encodings.MAX_PIXELS", 5000)
    monkeypatch.setattr(cv2, "imdecode", None)
    with pytest.raises(UwDetectorError, match="is 301x17, over the limit"):
        read_image(tmp_path / name)


def test_eight_bits_in_a_sixteen_bit_file_keep_their_brightness(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.full((4, 4), 200, np.uint16))
    assert read_image(tmp_path / "a.png").tolist() == [[[200] * 3] * 4] * 4


def test_twelve_bit_pixels_are_not_left_dark(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.full((4, 4), 4095, np.uint16))
    assert read_image(tmp_path / "a.png").tolist() == [[[255] * 3] * 4] * 4


@pytest.mark.parametrize("reader", [read_image, image_size])
def test_unreadable_files_are_named(tmp_path, reader):
    cut = write_image(tmp_path / "cut.jpg")
    write(cut, cut.read_bytes()[:-20])
    for path in (
        cut,
        write(tmp_path / "a.jpg", ""),
        write(tmp_path / "b.png", "text"),
        tmp_path / "c",
    ):
        with pytest.raises(UwDetectorError, match=f"cannot read {path}: "):
            reader(path)


def test_natural_order():
    names = ["2.jpg", "10.jpg", "a9.jpg", "A10.jpg"]
    assert sorted(names[2:] + names[:2], key=natural_order) == names
