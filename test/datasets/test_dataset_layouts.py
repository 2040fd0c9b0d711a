"""Every layout gives the same labels, and never another split's."""

import json
from pathlib import Path

import pytest
from blob_model import CLASS_NAMES
from labelled_sets import (
    SCENES,
    coco,
    scenes_of,
    write,
    write_coco,
    write_duo,
    write_image,
    write_voc,
    write_yolo,
)

from uw_detector import UwDetectorError
from uw_detector.datasets import DatasetFiles, load_dataset

TRAINING = {"1": [("scallop", 96, 0)]}  # DUO, too, reuses its file names in each split
NAMES = f"names: {list(CLASS_NAMES)}\n"


@pytest.mark.parametrize(
    ("writer", "labels", "images", "config"),
    [
        (write_coco, "annotations/instances_{}.json", "images/{}", None),
        (write_coco, "DUO/annotations/instances_{}.json", "DUO/images/{}", None),
        (write_coco, "annotations/instances_{}2017.json", "{}2017", None),
        (write_coco, "Annotations/{}.JSON", "Images/{}", None),
        (write_coco, "{}/_annotations.coco.json", "{}", None),
        (write_coco, "{}/labels.json", "{}/data", None),
        (write_coco, "{}.json", "{}/images", None),
        (write_yolo, "labels/{}", "images/{}", "train: images/train\nval: images/valid\n"),
        (write_yolo, "Labels/{}", "Images/{}", "train: images\\train\nval: [./images/valid/]\n"),
        (
            write_yolo,
            "labels/{}",
            "images/{}",
            "path: /gone\ntrain: images/train\nval: images/valid\n",
        ),
        (
            write_yolo,
            "labels/{}",
            "images/{}",
            "train: C:\\a\\images\\train\nval: /a/images/valid\n",
        ),
        (
            write_yolo,
            "a/labels/{}",
            "a/images/{}",
            "path: a\ntrain: images/train\nval: images/valid\n",
        ),
        (
            write_yolo,
            "{}/labels",
            "{}/images",
            "train: ../train/images\nval: ../valid/images\ntest: ../test/images\n",
        ),
        (write_yolo, "{}", "{}", "train: train\nvalidation: valid\ntest:  # none\n"),
        (write_yolo, "labels/{}", "images/{}", ""),
        (write_voc, "{}", "{}", None),
        (write_voc, "{}/box", "{}/image", None),
        (write_voc, "Annotations/{}", "JPEGImages/{}", None),
    ],
)
def test_layouts_with_splits(tmp_path, monkeypatch, writer, labels, images, config):
    for split, scenes in (("train", TRAINING), ("valid", SCENES)):
        writer(tmp_path / labels.format(split), tmp_path / images.format(split), scenes)
    if config is not None:
        write(tmp_path / "data.yaml", config + NAMES)
    monkeypatch.chdir(tmp_path)
    for root in (tmp_path, Path()):
        assert DatasetFiles(root).splits == ["train", "val"]
        assert scenes_of(load_dataset(root, "train")) == TRAINING
        dataset = load_dataset(root, "Validation")
        assert list(scenes_of(dataset).items()) == list(SCENES.items())
        assert all("valid" in str(sample.path) for sample in dataset.samples)
        assert not dataset.lost_images
        assert not dataset.left_out


@pytest.mark.parametrize(
    ("writer", "labels", "images", "extra", "opened"),
    [
        (write_coco, "labels.json", ".", {}, "."),
        (write_coco, "result.json", "images", {}, "result.json"),
        (write_coco, "annotations/instances_default.json", "images/default", {}, "."),
        (
            write_coco,
            "annotations/instances_a.json",
            "images/a",
            {},
            "annotations/instances_a.json",
        ),
        (write_voc, ".", ".", {}, "."),
        (write_voc, "Annotations", "JPEGImages", {}, "."),
        (write_yolo, ".", ".", {"classes.txt": "\n".join(CLASS_NAMES)}, "."),
        (write_yolo, "labels", "images", {"obj.names": "\r\n".join(CLASS_NAMES)}, "."),
        (write_yolo, "labels", "images", {"dive.yml": NAMES}, "dive.yml"),
        (
            write_yolo,
            "labels",
            "images",
            {"data.yaml": "train: images\nval: images\n" + NAMES},
            ".",
        ),
        (write_yolo, ".", ".", {"data.yaml": "train: .\nval: .\n" + NAMES}, "."),
    ],
)
def test_data_without_splits_serves_any_split(tmp_path, writer, labels, images, extra, opened):
    writer(tmp_path / labels, tmp_path / images)
    strays = {"README.txt": "notes", "._1.png": "", "__MACOSX/1.xml": "", "notes.json": "{}"}
    for name, text in (extra | strays).items():
        write(tmp_path / name, text)
    if "train: ." not in extra.get("data.yaml", ""):  # which takes in every folder
        write_image(tmp_path / "previews/sheet.png")
    path = tmp_path / opened
    assert DatasetFiles(path).splits == []
    for split in ("train", DatasetFiles(path).choose_split(None)):
        dataset = load_dataset(path, split)
        assert scenes_of(dataset) == SCENES
        assert not dataset.lost_images
        assert not dataset.left_out


def test_voc_image_sets(tmp_path):
    root = tmp_path / "VOCdevkit/VOC2007"
    write_voc(root / "Annotations", root / "JPEGImages")
    write_image(root / "SegmentationClass/1.png")
    write(root / "ImageSets/Main/trainval.txt", "1\r\n\r\n2.png\r\n")
    write(root / "ImageSets/Main/test.txt", "10\ngone\n")
    write(root / "ImageSets/Main/echinus_test.txt", "10 -1\n")
    assert list(scenes_of(load_dataset(tmp_path, "train"))) == ["1", "2"]
    test = load_dataset(tmp_path, "test")
    assert list(scenes_of(test)) == ["10"]
    assert "gone has no image" in test.lost_images[0]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("data.yaml", "train: train.txt\nval: valid.txt\n" + NAMES),
        ("obj.names", "\n".join(CLASS_NAMES)),
    ],
)
def test_yolo_image_lists(tmp_path, name, text):
    write_yolo(tmp_path / "labels", tmp_path / "images")
    write(tmp_path / name, text)
    write(tmp_path / "train.txt", "./images/10.png\n")
    write(tmp_path / "valid.txt", f"data/images/1.png\n{tmp_path}/images/2.png\nimages/gone.png")
    dataset = load_dataset(tmp_path, "val")
    assert scenes_of(dataset) == {"1": SCENES["1"], "2": []}
    assert "gone.png" in dataset.lost_images[0]


def test_yaml_beside_the_data(tmp_path):
    write_yolo(tmp_path / "set/labels/val", tmp_path / "set/images/val")
    config = write(tmp_path / "configs/a.yaml", "val: ../set/images/val\n" + NAMES)
    assert scenes_of(load_dataset(config, "val")) == SCENES


def test_training_images_named_as_val_are_not_held_out(tmp_path):
    for split in ("train", "test"):
        write_yolo(tmp_path / "labels" / split, tmp_path / "images" / split)
    write(
        tmp_path / "data.yaml",
        "val: images/train\ntrain: images/train\ntest: images/test\n" + NAMES,
    )
    assert DatasetFiles(tmp_path).splits == ["test", "train"]


def test_a_missing_image_is_not_taken_from_another_split(tmp_path):
    write_duo(write_duo(tmp_path, "train"), "test")
    (tmp_path / "images/test/1.png").unlink()
    dataset = load_dataset(tmp_path, "test")
    assert list(scenes_of(dataset)) == ["2", "10"]
    assert dataset.lost_images == [f"1.png is missing from {tmp_path}/images/test"]


def test_a_yaml_without_yolo_labels_does_not_hide_the_others(tmp_path):
    write(write_duo(tmp_path) / "data.yaml", NAMES)
    assert scenes_of(load_dataset(tmp_path, "test")) == SCENES


def test_images_outside_every_split_form_their_own(tmp_path):
    for folder in ("train", "dive"):
        write_voc(tmp_path / folder, tmp_path / folder)
    assert DatasetFiles(tmp_path).splits == ["other", "train"]


@pytest.mark.parametrize("rival", ["labels/1.xml", "JPEGImages/1.jpg"])
def test_an_ambiguous_pair_is_refused(tmp_path, rival):
    write_voc(tmp_path / "Annotations", tmp_path / "JPEGImages")
    write(tmp_path / rival, "<annotation/>")
    with pytest.raises(UwDetectorError, match=f"{rival}.*remove one of them"):
        load_dataset(tmp_path, "test")


def test_linked_folders_are_followed_but_not_in_circles(tmp_path):
    write_voc(tmp_path / "set/Annotations", tmp_path / "disk")
    (tmp_path / "set/JPEGImages").symlink_to(tmp_path / "disk")
    (tmp_path / "set/Annotations/loop").symlink_to(tmp_path / "set")
    assert len(load_dataset(tmp_path / "set", "test").samples) == len(SCENES)


def test_the_default_split_is_held_out_and_said_aloud(tmp_path, caplog):
    caplog.set_level("INFO")
    write_duo(tmp_path, "train")
    with pytest.raises(UwDetectorError, match="--split train"):
        DatasetFiles(tmp_path).choose_split(None)
    assert DatasetFiles(tmp_path).choose_split("train") == "train"
    assert DatasetFiles(write_duo(tmp_path, "val")).choose_split(None) == "val"
    assert DatasetFiles(write_duo(tmp_path, "test")).choose_split(None) == "test"
    assert "Using the test split" in caplog.text


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "has no labels"),
        ({"a.txt": "0 .5 .5 .1 .1"}, "data.yaml or classes.txt"),
        ({"train.json": json.dumps(coco())}, "no split 'test': it has train"),
        ({"test.json": json.dumps(coco())}, "no usable labelled image: 1.png is missing"),
        (
            {"a_test.json": json.dumps(coco()), "b_test.json": json.dumps(coco())},
            "name one of them",
        ),
        ({"test.json": json.dumps(coco())[:-30]}, "not valid JSON"),
        ({"instances_test.json": "[1]"}, "not a COCO label file"),
        ({"instances_test.json": '{"images": []}'}, "lacks 'categories'"),
        ({"data.yaml": "names: [a"}, "not valid YAML"),
        ({"data.yaml": "names: a"}, "needs `names`"),
        ({"data.yaml": "test: gone\nnames: [a]"}, "names gone"),
        ({"classes.txt": "a".encode("utf-16")}, "save it as UTF-8"),
    ],
)
def test_refusals_name_the_cause_in_one_line(tmp_path, files, message):
    for name, content in files.items():
        write(tmp_path / name, content)
    with pytest.raises(UwDetectorError, match=message) as error:
        load_dataset(tmp_path, "test")
    assert "\n" not in str(error.value)


def test_urpc_has_its_published_counts(data):
    dataset = load_dataset(data / "urpc", "test")
    assert dataset.class_names == CLASS_NAMES
    assert len(dataset.samples) == 600
    assert sum(len(sample.truth) for sample in dataset.samples) == 561 + 1783 + 718 + 827


def test_ruie_loads_as_it_is(data):
    dataset = load_dataset(data / "ruie", "test")
    assert dataset.class_names == ("holothurian", "scallop", "urchin")
    assert len(dataset.samples) == 179
    assert not dataset.lost_images
    assert ["0316.JPG has no XML" in line for line in dataset.left_out] == [True]
