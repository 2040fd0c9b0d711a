import cv2
import numpy as np
import pytest

from uw_detector.errors import UwDetectorError
from uw_detector.recordings import open_recording


def grey(level, height=48, width=64):
    return np.full((height, width, 3), level, np.uint8)


def test_a_real_video(data):
    if not (data / "video").is_dir():
        pytest.skip("the data folder has no video")
    recording = open_recording(data / "video/brackish.avi")
    assert (recording.length, recording.fps) == (120, 15)
    assert next(iter(recording)).image.shape == (1080, 1920, 3)


def test_a_folder_is_read_in_natural_order_past_what_is_no_image(tmp_path, caplog):
    (tmp_path / "later").mkdir()
    names = ["f2.png", "f10.JPG", "later/f1.bmp"]
    for name in names:
        cv2.imwrite(str(tmp_path / name), grey(0))
    for name in ("._f2.png", "notes.txt", "f3.jpg"):
        (tmp_path / name).write_text("no image")
    recording = open_recording(tmp_path)
    assert [frame.name for frame in recording] == names
    assert recording.skipped == 1
    assert "f3.jpg" in caplog.text


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent", "does not exist"),
        ("empty", "holds no images and no bag"),
        ("a.txt", "is not a bag, a video, an image or a folder"),
        ("a.mp4", "is not a readable video"),
        ("a.jpg", "cannot read"),
    ],
)
def test_what_is_no_recording_is_refused(tmp_path, name, message):
    (tmp_path / "empty").mkdir()
    for file in ("a.txt", "a.mp4", "a.jpg"):
        (tmp_path / file).write_text("text")
    with pytest.raises(UwDetectorError, match=message):
        list(open_recording(tmp_path / name))


def test_frames_that_are_passed_over_are_never_decoded(tmp_path):
    for number in range(5):
        _, png = cv2.imencode(".png", np.full((8, 8, 3), number, np.uint8))
        (tmp_path / f"{number}.png").write_bytes(b"damaged" if number % 2 else png.tobytes())
    recording = open_recording(tmp_path)
    assert [int(frame.image[0, 0, 0]) for frame in recording.frames(every=2)] == [0, 2, 4]
    assert recording.skipped == 0
