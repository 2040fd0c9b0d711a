import json
from importlib import import_module

import numpy as np
import pytest
from mcap.reader import make_reader
from PIL import Image
from sample_bags import image_message, noise, storage_file, write_blob_dataset

from uw_detector.cli import main
from uw_detector.datasets import Sample, load_dataset
from uw_detector.detections import Detections
from uw_detector.errors import UwDetectorError
from uw_detector.imaging.files import read_image
from uw_detector.messages import detection_array
from uw_detector.recordings import open_recording
from uw_detector.recordings.bag_types import DETECTIONS, TYPES, std_msgs, vision_msgs
from uw_detector.recordings.bag_writer import bag_writer
from uw_detector.recordings.labelled_bag import write_labelled_bag


@pytest.fixture(scope="module")
def blobs(tmp_path_factory):
    return write_blob_dataset(tmp_path_factory.mktemp("blobs"))


def make_bag(data, bag, *options):
    return main(["make-bag", str(data), "--split", "test", "--out", str(bag), *options])


def figures(source, model, file):
    assert main(["evaluate", str(source), "--model", str(model), "--json", str(file)]) == 0
    return json.loads(file.read_text())["models"]


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
@pytest.mark.parametrize("images", ["raw", "compressed"])
def test_a_bag_is_its_data_set_to_the_last_bit(tmp_path, blobs, blob_model, storage, images):
    assert make_bag(blobs, tmp_path / "bag", "--storage", storage, "--images", images) == 0
    dataset, file = load_dataset(blobs, "test"), storage_file(tmp_path / "bag")
    recording = open_recording(file)
    assert recording.class_names == dataset.class_names
    for frame, sample in zip(recording, dataset.samples, strict=True):
        assert frame.name == sample.path.name
        assert np.array_equal(frame.image, read_image(sample.path))
        for column in ("boxes", "scores", "class_ids"):
            assert np.array_equal(getattr(frame.truth, column), getattr(sample.labels, column))
    expected = figures(blobs, blob_model, tmp_path / "data.json")
    assert 0 < expected[0]["ap"] < 1
    assert figures(file, blob_model, tmp_path / "bag.json") == expected


def test_a_photograph_that_exif_turns_stays_under_its_labels(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(noise(0)[:20]).save(tmp_path / "a.jpg", exif=exif)
    write_labelled_bag(tmp_path / "bag", [Sample(tmp_path / "a.jpg", Detections())], ["echinus"])
    (frame,) = open_recording(tmp_path / "bag")
    assert np.array_equal(frame.image, read_image(tmp_path / "a.jpg"))


def test_the_mcap_library_reads_it_and_rclpy_deserialises_it(tmp_path, blobs):
    serialization = pytest.importorskip("rclpy.serialization")

    make_bag(blobs, tmp_path / "bag", "--images", "raw", "--fps", "5")
    with (tmp_path / "bag/bag.mcap").open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        assert reader.get_header().profile == "ros2"
        assert reader.get_summary().statistics.message_count == 30
        topics = {}
        for schema, channel, record in reader.iter_messages():
            package, _, name = schema.name.split("/")
            kind = getattr(import_module(f"{package}.msg"), name)
            message = serialization.deserialize_message(record.data, kind)
            topics.setdefault(channel.topic, []).append(message)
    image, truth = topics["/camera/image_raw"][1], topics["/ground_truth"][1]
    assert (image.width, image.height, image.encoding) == (640, 384, "bgr8")
    assert bytes(image.data) == read_image(blobs / "images/test/1.png").tobytes()
    assert truth.header == image.header
    assert (image.header.stamp.sec, image.header.stamp.nanosec) == (1, 200_000_000)
    (label,) = truth.detections
    assert label.results[0].hypothesis.class_id == "echinus"
    assert (label.bbox.center.position.x, label.bbox.size_y) == pytest.approx((48.85, 33))


def test_the_detection_type_has_upstreams_hash():
    digest = "214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968"
    assert TYPES.hash_rihs01(DETECTIONS) == f"RIHS01_{digest}"


def write_by_hand(bag, info, image_stamps=(5,)):
    with bag_writer(bag) as write:
        text, image = std_msgs.String(), image_message(noise(0), 5)
        text.data = info
        truth = Detections([[1, 2, 3, 4]], [0], [0])
        write("/ground_truth/info", 3, text)
        write("/ground_truth", 4, detection_array(vision_msgs, image.header, truth, ["eel"]))
        for stamp in image_stamps:
            write("/camera/image_raw", stamp, image_message(noise(0), stamp))
    return bag


FORMAT_1 = (
    '{"format_version": 1, "stamp": 5, "name": "a.jpg", "class_names": ["cod", "eel"], '
    '"areas": [3.5]}'
)


def test_format_1_opens(tmp_path):
    (frame,) = open_recording(write_by_hand(tmp_path / "bag", FORMAT_1))
    assert (frame.name, frame.areas.tolist()) == ("a.jpg", [3.5])
    assert (frame.truth.class_ids.tolist(), frame.truth.scores.tolist()) == ([1], [0])


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    with pytest.raises(UwDetectorError, match=r"format 3.*upgrade"):
        open_recording(write_by_hand(tmp_path / "bag", '{"format_version": 3}'))


def test_a_frame_never_takes_anothers_labels(tmp_path):
    recording = open_recording(write_by_hand(tmp_path / "bag", FORMAT_1, image_stamps=(5, 6)))
    assert [frame.stamp for frame in recording] == [5]
    assert recording.skipped == 1


def test_a_bag_is_replaced_only_when_asked_and_then_wholly(tmp_path, blobs, capsys):
    bag = tmp_path / "bag"
    make_bag(blobs, bag)
    (bag / "notes.txt").touch()
    assert make_bag(blobs, bag, "--storage", "sqlite3") == 1
    assert "--overwrite" in capsys.readouterr().err
    assert make_bag(blobs, bag, "--storage", "sqlite3", "--overwrite") == 0
    assert sorted(path.name for path in bag.iterdir()) == ["bag.db3", "metadata.yaml", "notes.txt"]


def test_another_bags_files_are_never_removed(tmp_path, blobs, capsys):
    (tmp_path / "dive.mcap").touch()
    assert make_bag(blobs, tmp_path, "--overwrite") == 1
    assert "holds another bag" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["dive.mcap"]


def test_a_path_that_sqlite_would_misread_is_refused(tmp_path, blobs):
    assert make_bag(blobs, tmp_path / "dive#3/bag", "--storage", "sqlite3") == 1
    assert not list(tmp_path.iterdir())
