import shutil
import sqlite3
from contextlib import closing, suppress

import numpy as np
import pytest
from sample_bags import GAP, KINDS, START, noise, noise_messages, storage_file, write_bag

from uw_detector.errors import UwDetectorError
from uw_detector.recordings import open_recording
from uw_detector.recordings.bag_types import IMAGE, TYPES


def read_cut(path, side=32):
    """The number of frames, having checked that they are the first ones, and whole."""
    recording, count = open_recording(path), 0
    for count, frame in enumerate(recording, 1):
        assert frame.stamp == START + (count - 1) * GAP
        assert np.array_equal(frame.image, noise(count - 1, side))
    assert recording.cut
    return count


@pytest.mark.parametrize("kind", ["mcap", "bare-none", "bare-unchunked", "ros1"])
def test_every_frame_before_the_cut_is_read(tmp_path, kind, caplog):
    file = storage_file(write_bag(tmp_path / "dive", kind, noise_messages(range(20))))
    whole = file.read_bytes()
    ends = [whole.index(noise(number).tobytes()) + noise(0).nbytes for number in range(20)]
    cuts = [
        ends[0],
        ends[7] - 1,
        ends[7],
        *np.random.default_rng(0).integers(ends[0], ends[-1], 12),
    ]
    for cut in cuts:
        file.write_bytes(whole[:cut])
        assert read_cut(file) == sum(end <= cut for end in ends)
    assert "was cut short" in caplog.text


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("metadata", [True, False])
def test_half_of_any_bag_gives_nearly_half_its_frames(tmp_path, kind, metadata):
    bag = write_bag(tmp_path / "dive", kind, noise_messages(range(20), side=160))
    file = storage_file(bag)
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    if bag.is_dir() and not metadata:
        (bag / "metadata.yaml").unlink()
    assert 8 <= read_cut(bag, side=160) <= 10


@pytest.mark.parametrize("kind", ["bare-none", "bare-unchunked", "ros1"])
def test_blocks_that_were_never_written_end_the_bag(tmp_path, kind):
    file = write_bag(tmp_path / "dive", kind, noise_messages(range(20)))
    whole = file.read_bytes()
    cut = whole.index(noise(13).tobytes()) + noise(0).nbytes
    file.write_bytes(whole[:cut].ljust(len(whole), b"\0"))
    assert read_cut(file) == 14


def test_a_cut_that_takes_the_top_of_sqlites_tree_loses_no_earlier_frame(tmp_path):
    file = storage_file(write_bag(tmp_path / "dive", "sqlite3", noise_messages(range(900))))
    whole = file.read_bytes()
    file.write_bytes(whole[: whole.index(noise(300).tobytes()) // 4096 * 4096])
    assert read_cut(file) == 300


def test_messages_still_in_sqlites_log_are_read(tmp_path):
    bag = write_bag(tmp_path / "dive", "sqlite3", noise_messages(range(2)))
    (bag / "metadata.yaml").unlink()
    with closing(sqlite3.connect(storage_file(bag))) as database:
        database.execute("PRAGMA journal_mode = WAL")
        for _, time, message in noise_messages(range(2, 5)):
            row = time, TYPES.serialize_cdr(message, IMAGE)
            database.execute("INSERT INTO messages VALUES (NULL, 1, ?, ?)", row)
        database.commit()
        shutil.copytree(bag, tmp_path / "at power loss")
    assert read_cut(tmp_path / "at power loss") == 5


@pytest.mark.parametrize("kind", ["ros1", "ros1-lz4"])
def test_a_ros1_bag_that_was_never_closed(tmp_path, kind):
    """Its index position and its last chunk's sizes are still zero."""
    data = bytearray(write_bag(tmp_path / "dive", kind, noise_messages(range(10))).read_bytes())
    place = data.index(b"index_pos=") + len(b"index_pos=")
    data[place : place + 8] = bytes(8)
    place = data.rindex(b"size=") + len(b"size=")
    length = int.from_bytes(data[place + 4 : place + 8], "little")
    data[place : place + 8] = bytes(8)
    (tmp_path / "dive.bag.active").write_bytes(data[: place + 8 + length])
    assert read_cut(tmp_path / "dive.bag.active") == 10


def test_a_ros1_bag_cut_within_its_index(tmp_path):
    file = write_bag(tmp_path / "dive", "ros1", noise_messages(range(10)))
    whole = file.read_bytes()
    file.write_bytes(whole[: whole.rindex(b"message_definition=")])
    assert read_cut(file) == 10


def test_an_empty_last_part_and_a_half_compressed_one(tmp_path):
    bag = write_bag(tmp_path / "dive", "mcap", noise_messages(range(3)))
    (bag / "metadata.yaml").write_bytes(b"")
    (bag / "dive.mcap.zstd").write_bytes(b"\x28\xb5\x2f\xfd")
    (bag / "dive_1.mcap").touch()
    assert read_cut(bag) == 3


@pytest.mark.parametrize("kind", KINDS)
def test_damage_anywhere_gives_frames_or_a_clear_error(tmp_path, kind):
    file = storage_file(write_bag(tmp_path / "dive", kind, noise_messages(range(8), side=2)))
    whole, random = np.fromfile(file, np.uint8), np.random.default_rng(0)
    for _ in range(40):
        damaged = whole.copy()
        damaged[random.choice(np.flatnonzero(whole), 4)] = random.integers(0, 256, 4)
        damaged.tofile(file)
        with suppress(UwDetectorError):
            assert sum(1 for _ in open_recording(file)) >= 1
