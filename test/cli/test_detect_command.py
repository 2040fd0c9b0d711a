import csv

import av
import cv2
import numpy as np
import pytest
from blob_model import CLASS_NAMES, blob_image, write_blob_model
from pycocotools.coco import COCO
from sample_bags import GAP, START, image_message, squares_of, write_bag
from senders import write_clip

from uw_detector.cli import main
from uw_detector.datasets import load_dataset
from uw_detector.datasets.model_marks import MARK
from uw_detector.detections import Detections
from uw_detector.messages import read_detections, read_stamp
from uw_detector.recordings import Frame, open_recording
from uw_detector.recordings.bag import Bag
from uw_detector.recordings.outputs import pictures_output

FRAMES = 6
OUTPUTS = {"coco": "a.json", "csv": "a.csv", "yolo": "yolo", "bag": "bag", "annotated": "a.mp4"}
EXPECTED = [
    sorted((class_id, x, y, x + 32, y + 32) for class_id, x, y in squares_of(number))
    for number in range(FRAMES)
]


@pytest.fixture
def detect(blob_model):
    return lambda *words: main(["detect", "--model", str(blob_model), *map(str, words)])


@pytest.fixture(scope="module")
def dive(tmp_path_factory):
    times = [START + number * GAP for number in range(FRAMES)]
    images = [blob_image(squares_of(number)) for number in range(FRAMES)]
    rows = [("/image", t, image_message(it, t)) for t, it in zip(times, images, strict=True)]
    return write_bag(tmp_path_factory.mktemp("dive") / "dive", "mcap", rows)


@pytest.fixture(scope="module")
def saved(tmp_path_factory, dive, blob_model):
    folder = tmp_path_factory.mktemp("saved")
    options = [f"--{option}={folder / name}" for option, name in OUTPUTS.items()]
    assert main(["detect", str(dive), "--model", str(blob_model), *options]) == 0
    assert sorted(path.name for path in folder.iterdir()) == sorted(OUTPUTS.values())
    return folder


def rows_of(found):
    return sorted(zip(found.class_ids.tolist(), *found.boxes.round(2).T.tolist(), strict=True))


def write_image(path, squares=((1, 64, 32),)):
    path.parent.mkdir(exist_ok=True)
    cv2.imwrite(str(path), blob_image(squares))
    return path


def test_an_images_detections_are_printed(tmp_path, detect, capsys):
    assert detect(write_image(tmp_path / "a.png")) == 0
    line, summary = capsys.readouterr().out.splitlines()
    assert line.split() == ["a.png", "echinus", "0.98", "64", "32", "96", "64"]
    assert summary == "Found in 1 frame: 1 echinus"


def test_coco_json(saved):
    coco = COCO(saved / "a.json")
    assert [category["name"] for category in coco.cats.values()] == list(CLASS_NAMES)
    for image_id, expected in zip(coco.imgs, EXPECTED, strict=True):
        labels = [(it["category_id"] - 1, *it["bbox"]) for it in coco.imgToAnns[image_id]]
        assert sorted(labels) == [(*row[:3], 32, 32) for row in expected]


def test_csv(saved):
    rows = list(csv.reader((saved / "a.csv").read_text().splitlines()))
    assert rows[0] == ["frame", "time", "class", "score", "x1", "y1", "x2", "y2"]
    assert ",".join(rows[1]) == "000001,1700000000.050000000,echinus,0.98201,32.0,0.0,64.0,32.0"
    assert len(rows) == 1 + sum(map(len, EXPECTED))


def test_yolo_labels_read_back_as_a_data_set(saved):
    dataset = load_dataset(saved / "yolo", "train")
    assert dataset.class_names == CLASS_NAMES
    assert [rows_of(sample.truth) for sample in dataset.samples] == EXPECTED


def test_a_bag_of_detections_has_a_message_for_every_frame(saved):
    bag = Bag(saved / "bag")
    messages = [bag.decode(record) for record in bag.records(["/detections"])]
    assert [read_stamp(it.header) for it in messages] == [START + n * GAP for n in range(FRAMES)]
    assert {message.header.frame_id for message in messages} == {"camera"}
    assert [rows_of(read_detections(message, CLASS_NAMES)) for message in messages] == EXPECTED


def test_an_annotated_video_keeps_the_pace_and_shows_the_boxes(saved):
    video = open_recording(saved / "a.mp4")
    assert (video.length, video.fps) == (FRAMES, 20)
    beside_squares = [frame.image[:32, 32 * n + 33 :].max() for n, frame in enumerate(video)]
    assert [level > 100 for level in beside_squares] == [bool(rows) for rows in EXPECTED]


def test_every_and_frames_choose_the_frames(tmp_path, dive, detect):
    assert detect(dive, "--every", 2, "--frames", 2, "--annotated", tmp_path / "out") == 0
    assert sorted(it.name for it in (tmp_path / "out").iterdir()) == ["000000.jpg", "000002.jpg"]


def test_one_picture_takes_only_one_frame(tmp_path, dive, detect):
    assert detect(dive, "--annotated", tmp_path / "out.png") == 1
    assert detect(write_image(tmp_path / "a.png"), "--annotated", tmp_path / "out.png") == 0
    assert cv2.imread(str(tmp_path / "out.png"))[64, 80].any()


def test_images_of_one_name_keep_their_own_labels_and_bytes(tmp_path, detect):
    files = [tmp_path / "in" / name for name in ("a.bmp", "a.png", "classes.png", "dive/a.png")]
    for class_id, file in enumerate(files):
        write_image(file, [(class_id, 0, 0)])
    assert detect(tmp_path / "in", "--yolo", tmp_path / "out") == 0
    samples = load_dataset(tmp_path / "out", "train").samples
    classes = {
        it.path.read_bytes().partition(MARK)[0]: it.truth.class_ids.tolist() for it in samples
    }
    assert classes == {file.read_bytes(): [class_id] for class_id, file in enumerate(files)}


def test_a_frames_name_cannot_lead_out_of_the_folder(tmp_path):
    with pictures_output(tmp_path / "out", CLASS_NAMES) as save:
        save(Frame(blob_image([]), "../../up.jpg", 0), Detections())
    assert [path.parent.name for path in tmp_path.rglob("*.jpg")] == ["out"]


def test_names_stay_text_in_a_spreadsheet(tmp_path, detect):
    model = write_blob_model(tmp_path / "m.onnx", ["a", "@b", "c", "d"])
    detect(write_image(tmp_path / "=1+1.png"), "--model", model, "--csv", tmp_path / "a.csv")
    row = (tmp_path / "a.csv").read_text().splitlines()[1].split(",")
    assert (row[0], row[2]) == ("'=1+1.png", "'@b")


@pytest.mark.parametrize(("option", "name"), OUTPUTS.items())
def test_no_output_is_replaced_unasked(tmp_path, dive, detect, capsys, option, name):
    own = tmp_path / name if "." in name else tmp_path / name / "mine.txt"
    own.parent.mkdir(exist_ok=True)
    own.write_bytes(b"mine")
    assert detect(dive, f"--{option}", tmp_path / name) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert own.read_bytes() == b"mine"
    assert detect(dive, f"--{option}", tmp_path / name, "--overwrite") == 0
    assert (own.read_bytes() == b"mine") == (own.name == "mine.txt")


def test_the_input_is_never_replaced(tmp_path, detect):
    image = write_image(tmp_path / "in/a.jpg")
    before = image.read_bytes()
    for source, output in ((image, image), (image, image.parent), (image.parent, image)):
        assert detect(source, "--annotated", output, "--overwrite") == 1
    assert image.read_bytes() == before


def test_two_outputs_cannot_share_a_name(tmp_path, dive, detect):
    assert detect(dive, "--csv", tmp_path / "a", "--coco", tmp_path / "a") == 1


def test_a_failed_run_leaves_nothing(tmp_path, detect):
    (tmp_path / "a.jpg").write_text("no image")
    options = [f"--{option}={tmp_path / name}" for option, name in OUTPUTS.items()]
    assert detect(tmp_path / "a.jpg", *options) == 1
    assert [path.name for path in tmp_path.iterdir()] == ["a.jpg"]


@pytest.mark.parametrize(("threads", "turn"), [(1, 0), (2, 0), (2, 90)])
def test_a_long_large_video_gives_each_frame_its_own_boxes_at_full_size(
    detect, tmp_path, threads, turn
):
    places = [(32 * (number % 4), 32 * (number % 3)) for number in range(60)]
    images = [blob_image([(3, *place)], 96, 128, scale=3) for place in places]
    clip = write_clip(tmp_path / "a.mp4", [np.rot90(it, -turn // 90).copy() for it in images])
    with av.open(clip) as source, av.open(video := tmp_path / "b.mp4", "w") as turned:
        stream = turned.add_stream_from_template(source.streams.video[0])
        stream.set_display_rotation(turn)
        for packet in filter(lambda it: it.size, source.demux()):
            packet.stream = stream
            turned.mux(packet)
    out = tmp_path / "a.json"
    assert detect(video, "--input-size", 128, "--threads", threads, "--coco", out) == 0
    saved = COCO(out).dataset
    assert {(it["width"], it["height"]) for it in saved["images"]} == {(384, 288)}
    boxes = [(it["image_id"], *it["bbox"]) for it in saved["annotations"]]
    assert boxes == [(number, 3 * x, 3 * y, 96, 96) for number, (x, y) in enumerate(places, 1)]
