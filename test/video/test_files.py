"""Video files as cameras, editors and bad cards leave them."""

import json
import os
import subprocess

import numpy as np
import pytest
from senders import ffmpeg, write_clip

from uw_detector import UwDetectorError
from uw_detector.recordings import open_recording
from uw_detector.video.names import WRITTEN_SUFFIXES
from uw_detector.video.writer import video_writer

GROUND = np.random.default_rng(0).integers(0, 256, (12, 90, 3), np.uint8).repeat(8, 0).repeat(8, 1)
IMAGES = [np.ascontiguousarray(GROUND[:, 4 * number :][:, :128]) for number in range(120)]
MS = 10**6


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("clip") / "a.mp4", IMAGES)


def converted(clip, path, *options, before=()):
    subprocess.run(ffmpeg(*before, "-i", clip, *options, path), check=True)
    return path


def grey(level, height=48, width=64):
    return np.full((height, width, 3), level, np.uint8)


@pytest.mark.parametrize("suffix", [*WRITTEN_SUFFIXES, ".MP4"])
def test_a_written_video_keeps_its_frames_and_their_times(tmp_path, suffix):
    path, stamps = tmp_path / os.fsdecode(b"a:b %d \xe9" + suffix.encode()), [0, 50, 100, 400, 450]
    with video_writer(path, 20) as write:
        for number, stamp in enumerate(stamps):
            write(grey(40 * number), 10**18 + stamp * MS)
    frames = list(recording := open_recording(path))
    assert [frame.stamp / MS for frame in frames] == stamps
    assert [frame.image.mean() for frame in frames] == pytest.approx(range(0, 200, 40), abs=4)
    assert (recording.cut, recording.skipped) == (False, 0)


def test_odd_sizes_other_sizes_and_a_clock_that_jumps_all_reach_the_video(tmp_path):
    with video_writer(tmp_path / "a.mp4", 10) as write:
        for image, stamp in ((grey(0, 47, 63), 5), (grey(0, 100, 200), 0), (grey(0), 10**18)):
            write(image, stamp)
    frames = [(it.image.shape, it.stamp / MS) for it in open_recording(tmp_path / "a.mp4")]
    assert frames == [((48, 64, 3), stamp) for stamp in (0, 100, 200)]


def test_a_written_video_is_the_h264_that_browsers_take(tmp_path):
    with video_writer(tmp_path / "a.mp4", 10) as write:
        write(grey(0), 0)
    probe = ["ffprobe", *ffmpeg()[2:4], "-of", "json", "-show_streams", tmp_path / "a.mp4"]
    (stream,) = json.loads(subprocess.check_output(probe))["streams"]
    assert (stream["codec_name"], stream["pix_fmt"], stream["profile"]) == (
        "h264",
        "yuv420p",
        "High",
    )


@pytest.mark.parametrize(
    ("name", "before", "options", "frames"),
    [
        ("late.mkv", (), ("-output_ts_offset", 600), 120),
        ("late.ts", (), ("-output_ts_offset", 600), 120),
        ("trimmed.mp4", ("-ss", 2.5), (), None),
        ("sound.mkv", ("-f", "lavfi", "-i", "sine=d=9"), ("-c:a", "flac"), 120),
        ("plain.avi", (), ("-bsf:v", "h264_mp4toannexb"), 120),
    ],
)
def test_a_whole_video_is_not_called_cut(clip, tmp_path, name, before, options, frames):
    recording = open_recording(
        converted(clip, tmp_path / name, "-c:v", "copy", *options, before=before)
    )
    stamps = [frame.stamp for frame in recording]
    if frames is None:  # where a trim falls differs between FFmpeg's releases
        listing = subprocess.check_output(ffmpeg("-i", recording.path, "-f", "framecrc", "-"))
        frames = sum(not line.startswith(b"#") for line in listing.splitlines())
    assert (len(stamps), recording.cut, recording.skipped) == (frames, False, 0)
    assert stamps[-1] - stamps[0] == pytest.approx((frames - 1) * 1e9 / 30, abs=MS)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi", ".ts"])
@pytest.mark.parametrize("place", [0.2, 0.33])
def test_a_damaged_spot_is_told_of_and_costs_only_the_frames_near_it(clip, tmp_path, suffix, place):
    path = converted(clip, tmp_path / f"a{suffix}", "-c", "copy", "-cluster_size_limit", 9000)
    whole, data = [it.image.tobytes() for it in open_recording(path)], bytearray(path.read_bytes())
    start = int(place * len(data))
    data[start : start + 4096] = bytes(4096)
    path.write_bytes(data)
    recording = open_recording(path)
    found = [it.image.tobytes() for it in recording]
    assert recording.cut or recording.skipped
    assert found[-50:] == whole[-50:]
    assert len(found) >= 90
    assert set(found) < set(whole)


@pytest.mark.parametrize("suffix", [".avi", ".mkv"])
def test_a_cut_video_says_so(clip, tmp_path, suffix):
    path = converted(clip, tmp_path / f"a{suffix}", "-c", "copy")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    recording = open_recording(path)
    assert 40 < sum(1 for _ in recording) < 70
    assert recording.cut


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_turned_video_is_read_as_ffmpeg_shows_it(clip, tmp_path, degrees):
    path = tmp_path / "a.mp4"
    data, turn = bytearray(clip.read_bytes()), np.radians(degrees)
    matrix = np.array([np.cos(turn), np.sin(turn), 0, -np.sin(turn), np.cos(turn)]).round() * 2**16
    start = data.rindex(b"tkhd") + 44
    data[start : start + 20] = matrix.astype(">i4").tobytes()
    path.write_bytes(data)
    shown = converted(path, tmp_path / "a.png", "-frames:v", 1)
    ours, theirs = (next(iter(open_recording(it))).image.astype(int) for it in (path, shown))
    assert np.abs(ours - np.rot90(IMAGES[0], -degrees // 90)).mean() < 12
    assert np.abs(ours - theirs).mean() < 12


def test_pixels_that_are_not_square_are_made_so(clip, tmp_path):
    path = converted(clip, tmp_path / "a.mkv", "-c", "copy", "-aspect", 2)
    assert next(iter(open_recording(path))).image.shape == (96, 192, 3)


@pytest.mark.parametrize(
    ("matrix", "limits"), [("bt709", "tv"), ("bt709", "pc"), ("smpte170m", "tv")]
)
def test_colours_follow_the_files_own_matrix_and_range(tmp_path, matrix, limits):
    source = "-f", "lavfi", "-i", "color=0x28C864:64x64:d=0.1,format=rgb24"
    scale = f"scale=out_color_matrix={matrix}:out_range={limits},format=yuv420p"
    tags = "-colorspace", matrix, "-color_range", limits
    subprocess.run(ffmpeg(*source, "-vf", scale, *tags, tmp_path / "a.mp4"), check=True)
    pixel = next(iter(open_recording(tmp_path / "a.mp4"))).image[32, 32].tolist()
    assert pixel == pytest.approx([0x64, 0xC8, 0x28], abs=3)


@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_a_bare_stream_has_its_own_frame_rate(tmp_path, codec):
    bare = write_clip(tmp_path / "a.mp4", IMAGES[:4], codec).with_suffix(f".{codec}")
    recording = open_recording(bare)
    assert (recording.fps, [it.stamp // MS for it in recording]) == (30, [0, 33, 66, 99])


def test_a_playlist_under_a_videos_name_is_not_followed(clip, tmp_path):
    (tmp_path / "b.mp4").symlink_to(clip)
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile b.mp4\n")
    with pytest.raises(UwDetectorError, match="not a readable video"):
        open_recording(tmp_path / "a.mp4")
