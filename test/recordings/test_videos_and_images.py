import cv2
import numpy as np
import pytest

from uw_detector.errors import UwDetectorError
from uw_detector.recordings import open_recording
from uw_detector.recordings.video import CODECS, video_writer


def grey(level, height=48, width=64):
    return np.full((height, width, 3), level, np.uint8)


def write_video(path, frames, fps=20):
    with video_writer(path, fps) as write:
        for number in range(frames):
            write(grey(4 * number))
    return path


@pytest.mark.parametrize("suffix", [*CODECS, ".MP4"])
def test_a_video_keeps_its_frames_and_their_times(tmp_path, suffix):
    recording = open_recording(write_video(tmp_path / f"dive %d é{suffix}", 12))
    frames = list(recording)
    assert (recording.length, recording.fps, recording.cut) == (12, 20, False)
    assert [frame.stamp for frame in frames] == [50_000_000 * number for number in range(12)]
    assert [frame.image.mean() for frame in frames] == pytest.approx(range(0, 48, 4), abs=4)


def test_frames_of_odd_and_changing_sizes_all_reach_the_video(tmp_path):
    with video_writer(tmp_path / "a.mp4", 29.97002997) as write:
        write(grey(0, 47, 63))
        write(grey(0, 100, 200))
    assert [it.image.shape for it in open_recording(tmp_path / "a.mp4")] == [(48, 64, 3)] * 2


def test_a_cut_video_says_so(tmp_path):
    video = write_video(tmp_path / "a.avi", 60)
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    recording = open_recording(video)
    assert 10 < sum(1 for _ in recording) < 40
    assert recording.cut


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
