import shutil
import tracemalloc

import numpy as np
import pytest
import yaml
from sample_bags import (
    GAP,
    KINDS,
    START,
    image_message,
    noise,
    noise_messages,
    storage_file,
    write_bag,
)

from uw_detector.errors import UwDetectorError
from uw_detector.recordings import is_bag, open_recording


def assert_holds(recording, numbers):
    frames = list(recording)
    assert [frame.stamp for frame in frames] == [START + number * GAP for number in numbers]
    assert all(np.array_equal(f.image, noise(n)) for f, n in zip(frames, numbers, strict=True))


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_bag_is_read_whole(tmp_path, kind):
    bag = write_bag(tmp_path / "dive", kind, noise_messages(range(20)))
    for path in {bag, storage_file(bag)}:
        recording = open_recording(path)
        assert_holds(recording, range(20))
        assert (recording.length, recording.fps, recording.class_names) == (20, 20, ())
        assert (recording.cut, recording.skipped) == (False, 0)


@pytest.mark.parametrize("kind", ["mcap", "sqlite3"])
@pytest.mark.parametrize("name", ["dive.bag", "dive.mp4", "dive #3? 100%", "潜水.mcap"])
def test_the_folder_may_have_any_name(tmp_path, kind, name):
    bag = write_bag(tmp_path / "dive", kind, noise_messages(range(2))).rename(tmp_path / name)
    assert_holds(open_recording(bag), range(2))
    assert_holds(open_recording(bag / "metadata.yaml"), range(2))


def write_split_bag(folder, kind, parts=12):
    folder.mkdir()
    names = []
    for part in range(parts):
        bag = write_bag(folder.parent / f"dive_{part}", kind, noise_messages([part]))
        names.append(storage_file(bag).name)
        storage_file(bag).rename(folder / names[-1])
    if kind != "ros1":
        metadata = yaml.safe_load((bag / "metadata.yaml").read_text())
        info = metadata["rosbag2_bagfile_information"]
        info["relative_file_paths"] = names
        info["topics_with_message_count"][0]["message_count"] = parts
        (folder / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    return folder


@pytest.mark.parametrize("kind", ["mcap", "sqlite3", "sqlite3-file", "ros1"])
def test_a_split_bag_is_read_in_order_with_or_without_metadata(tmp_path, kind):
    bag = write_split_bag(tmp_path / "split", kind)
    for _ in range(2):
        recording = open_recording(bag)
        assert_holds(recording, range(12))
        assert recording.length == 12
        (bag / "metadata.yaml").unlink(missing_ok=True)


def test_a_missing_part_is_named(tmp_path, caplog):
    bag = write_split_bag(tmp_path / "split", "mcap", parts=3)
    (bag / "dive_1.mcap").unlink()
    recording = open_recording(bag)
    assert_holds(recording, [0, 2])
    assert recording.cut
    assert "lacks dive_1.mcap" in caplog.text


def test_a_part_that_the_metadata_omits_is_read(tmp_path):
    bag = write_split_bag(tmp_path / "split", "mcap", parts=2)
    extra = write_bag(tmp_path / "dive_2", "mcap", noise_messages([2]))
    shutil.copy(storage_file(extra), bag)
    assert_holds(open_recording(bag), range(3))


@pytest.mark.parametrize("kind", ["mcap", "sqlite3", "ros1"])
def test_several_image_topics_are_listed_and_one_can_be_chosen(tmp_path, kind):
    messages = [*noise_messages([0, 1], "/down"), *noise_messages([2], "/front")]
    bag = write_bag(tmp_path / "dive", kind, messages, ("/down", "/front", "/silent"))
    with pytest.raises(UwDetectorError, match=r"several image .*: /down \(2\), /front \(1\)$"):
        open_recording(bag)
    with pytest.raises(UwDetectorError, match=r"no images on /back.*/front"):
        open_recording(bag, "/back")
    assert_holds(open_recording(bag, "front"), [2])


def test_a_zero_stamp_gives_way_to_the_time_of_recording(tmp_path):
    bag = write_bag(
        tmp_path / "rov", "mcap", [("/image", START, image_message(noise(0), 0, "8UC3"))]
    )
    assert_holds(open_recording(bag), [0])


def test_a_bad_frame_is_skipped_and_named(tmp_path, caplog):
    messages = list(noise_messages(range(3)))
    messages[1][2].height = 5000
    recording = open_recording(write_bag(tmp_path / "dive", "mcap", messages))
    assert [frame.name for frame in recording] == ["000000", "000002"]
    assert recording.skipped == 1
    assert "Skipped frame 000001" in caplog.text


@pytest.mark.parametrize("name", ["a.mcap", "a.db3", "a.bag", "a.db3.zstd"])
@pytest.mark.parametrize("contents", [b"", b"some text"])
def test_a_file_that_is_no_bag_is_refused(tmp_path, name, contents):
    (tmp_path / name).write_bytes(contents)
    with pytest.raises(UwDetectorError, match="is empty or is not a bag"):
        open_recording(tmp_path / name)


def test_images_beside_a_stray_metadata_file_are_no_bag(tmp_path):
    (tmp_path / "metadata.yaml").write_text("site: north reef")
    assert not is_bag(tmp_path)


@pytest.mark.parametrize("kind", ["bare-zstd", "sqlite3", "ros1"])
def test_memory_is_flat_at_ten_times_the_length(tmp_path, kind):
    peaks = []
    for length in (300, 3000):
        message = image_message(noise(0), START)
        bag = write_bag(tmp_path / str(length), kind, [("/image", START, message)] * length)
        tracemalloc.start()
        assert sum(1 for _ in open_recording(bag)) == length
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 2700 * 8  # less than a pointer for each further frame


def test_bags_that_others_recorded(data):
    if not (data / "bags").is_dir():
        pytest.skip("the data folder has no bags")
    assert [it.image.shape for it in open_recording(data / "bags/images.bag")] == [(2, 2, 3)] * 3
    spot = data / "bags/ros1-compressed.bag"
    (frame,) = open_recording(spot, "/spot/camera/hand_color/image/compressed")
    assert frame.image.shape == (480, 640, 3)
    with pytest.raises(UwDetectorError, match=r"no images or video.*compressedDepth"):
        open_recording(data / "bags/ros1-compressed-depth.bag")
