"""What is inside the label files: spellings, crowds and bad boxes."""

import json

import numpy as np
import pytest
from labelled_sets import (
    SCENES,
    coco,
    scenes_of,
    voc,
    write,
    write_duo,
    write_image,
    write_voc,
    write_yolo,
)

from uw_detector import UwDetectorError
from uw_detector.datasets import load_dataset


def yolo_set(root, text, names="[crab, urchin]"):
    write_image(root / "images/a.png")
    write(root / "labels/a.txt", text)
    write(root / "data.yaml", f"names: {names}")
    return load_dataset(root, "test")


@pytest.mark.parametrize(
    "text",
    [
        "1 0.25 0.5 0.25 0.5",
        "\ufeff\r\n1\t0.25\t0.5\t0.25\t0.5 \r\n\r\n",
        "1,0.25,0.5,0.25,0.5,\n,,,,\n",
        "1, 0.25, 0.5, 0.25, 0.5",
        "1;0,25;0,5;0,25;0,5",
        "1 0,25 0,5 0,25 0,5",
        "1.0 2.5e-1 .5 .25 .5 # checked",
        "1 0.25 0.5 0.25 0.5 0.87",
        "1 0.125 0.25 0.375 0.3 0.2 0.75",
    ],
)
def test_yolo_lines_as_people_save_them(tmp_path, text):
    dataset = yolo_set(tmp_path, text)
    assert dataset.samples[0].truth.boxes.tolist() == [[16, 24, 48, 72]]
    assert dataset.samples[0].truth.class_ids.tolist() == [1]
    assert not dataset.left_out


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("1 0.5 0.5 0.1", "not a class and a box"),
        ("1 nan 0.5 0.1 0.1", "not a class and a box"),
        ("1 64 48 20 20", "fractions of 1"),
        ("7 0.5 0.5 0.1 0.1", "no class has the number 7"),
        ("-1 0.5 0.5 0.1 0.1", "no class has the number -1"),
        ("1 0.5 0.5 0 0.1", "has no area"),
        ("1 1.5 0.5 0.1 0.1", "outside the 128x96 image"),
    ],
)
def test_a_bad_yolo_box_is_named_and_the_rest_kept(tmp_path, caplog, line, fault):
    dataset = yolo_set(tmp_path, f"0 0.5 0.5 0.1 0.1\n{line}")
    assert len(dataset.samples[0].truth) == 1
    assert "a.txt, line 2" in caplog.text
    assert fault in caplog.text


def test_yolo_names_keep_their_numbers_and_their_text(tmp_path):
    dataset = yolo_set(tmp_path, "5 0.5 0.5 0.1 0.1", "{5: no, 0: 007}")
    assert dataset.class_names == ("007", "no")
    assert dataset.samples[0].truth.class_ids.tolist() == [1]


def test_a_set_whose_every_box_is_bad_is_refused(tmp_path):
    with pytest.raises(UwDetectorError, match="fractions of 1"):
        yolo_set(tmp_path, "1 64 48 20 20")


def test_yolo_labels_without_an_image_are_named(tmp_path):
    write_yolo(tmp_path / "labels/val", tmp_path / "images/val")
    write(tmp_path / "data.yaml", "val: images/val\nnames: [a, b, c, d]")
    (tmp_path / "images/val/10.png").unlink()
    assert load_dataset(tmp_path, "val").lost_images == [
        f"{tmp_path}/labels/val/10.txt has no image"
    ]


def test_classes_match_by_name_not_position(tmp_path):
    dataset = load_dataset(write_duo(tmp_path), "test").in_classes(["Sea-Stars", "crab", "urchin"])
    assert scenes_of(dataset) == {"1": [("urchin", 0, 0), ("Sea-Stars", 64, 32)], "2": [], "10": []}
    assert [len(sample.areas) for sample in dataset.samples] == [2, 0, 0]


def test_letter_case_makes_no_new_class(tmp_path):
    write_voc(tmp_path, tmp_path, {"a": [("Urchin", 0, 0), (" URCHIN ", 32, 0)]})
    assert scenes_of(load_dataset(tmp_path, "test")) == {"a": [("Urchin", 0, 0), ("Urchin", 32, 0)]}


def test_crowds_and_difficult_objects_are_labels_but_not_truth(tmp_path):
    content = coco()
    content["annotations"][0] |= {"iscrowd": 1, "area": 500}
    crowded = load_dataset(write_duo(tmp_path / "coco", content=content), "test").samples[0]
    assert crowded.labels.scores.tolist() == [0, 1]
    assert crowded.areas.tolist() == [500, 1024]
    assert len(crowded.truth) == 1
    write_image(tmp_path / "voc/a.png")
    write(tmp_path / "voc/a.xml", voc(SCENES["10"], "<difficult>1</difficult>"))
    assert load_dataset(tmp_path / "voc", "test").samples[0].labels.scores.tolist() == [0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_coco_as_other_tools_write_it(tmp_path, encoding):
    content = coco()
    content["categories"] = [
        {"id": 0, "name": "animals", "supercategory": "none"},
        *({**category, "supercategory": "animals"} for category in content["categories"]),
    ]
    for image in content["images"]:
        image |= {"file_name": "D:\\dive\\" + image["file_name"].upper(), "width": None}
    for label in content["annotations"]:
        label |= {"image_id": str(label["image_id"]), "bbox": list(map(str, label["bbox"]))}
    write(
        write_duo(tmp_path) / "annotations/instances_test.json",
        json.dumps(content).encode(encoding),
    )
    dataset = load_dataset(tmp_path, "test")
    assert scenes_of(dataset) == SCENES
    assert "animals" not in dataset.class_names


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (
            {"bbox": [0, 0, -5, 5]},
            "1.png, annotation 1: the box from (0, 0) to (-5, 5) has no area",
        ),
        ({"bbox": [0, 0, 1e300, 5]}, "far larger"),
        ({"bbox": [0, 0, 5]}, "not four numbers"),
        ({"bbox": [0, 0, np.nan, 5]}, "not four numbers"),
        ({"bbox": None}, "not four numbers"),
        ({"category_id": 9}, "no category has the id 9"),
        ({"image_id": 99}, "image id 99, but no such image"),
    ],
)
def test_a_bad_coco_box_is_named_and_the_rest_kept(tmp_path, change, fault):
    content = coco()
    content["annotations"][0] |= change
    dataset = load_dataset(write_duo(tmp_path, content=content), "test")
    assert scenes_of(dataset) == {**SCENES, "1": SCENES["1"][1:]}
    assert [fault in line for line in dataset.left_out] == [True]


def test_labels_drawn_at_another_size_are_not_trusted(tmp_path):
    content = coco()
    content["images"][0] |= {"width": 256, "height": 192}
    dataset = load_dataset(write_duo(tmp_path, content=content), "test")
    assert list(scenes_of(dataset)) == ["2", "10"]
    assert "1.png is 128x96, but its labels were drawn on 256x192" in dataset.lost_images[0]


def test_repeated_ids_are_refused(tmp_path):
    content = coco()
    content["images"][1]["id"] = 0
    with pytest.raises(UwDetectorError, match="two images share an id"):
        load_dataset(write_duo(tmp_path, content=content), "test")


def test_voc_faults_are_each_named(tmp_path):
    write_voc(tmp_path, tmp_path)
    (tmp_path / "1.png").rename(tmp_path / "1.PNG")
    (tmp_path / "10.xml").rename(tmp_path / "10.XML")
    write(tmp_path / "2.xml", voc(SCENES["10"]).replace("<xmin>32", "<xmin>"))
    write(tmp_path / "orphan.xml", voc([]))
    write(write_image(tmp_path / "cut.png").with_suffix(".xml"), voc([])[:-5])
    write(write(tmp_path / "empty.png", "").with_suffix(".xml"), voc([]))
    write_image(tmp_path / "unlabelled.png")
    dataset = load_dataset(tmp_path, "test")
    assert scenes_of(dataset) == SCENES
    for lines, names in (
        (dataset.lost_images, ["cut.xml", "empty.png", "orphan.xml"]),
        (dataset.left_out, ["2.xml, object 1", "unlabelled.png"]),
    ):
        assert all(name in line for name, line in zip(names, lines, strict=True))
