"""What labelling tools and data sets' authors really write, and labels that a model wrote."""

import json
import shutil

import pytest
from labelled_sets import (
    SCENES,
    coco,
    scenes_of,
    voc,
    write,
    write_coco,
    write_duo,
    write_image,
    write_images,
    write_voc,
    write_yolo,
)

from uw_detector import UwDetectorError
from uw_detector.class_names import class_matches
from uw_detector.cli import main
from uw_detector.datasets import DatasetFiles, checked_part, load_dataset

NAMES = "holothurian\nechinus\nscallop\nstarfish\n"
SQUARE = [16, 16, 48, 48]


def boxes_of(path):
    data = load_dataset(path, "train")
    return [box for it in data.samples for box in it.truth.boxes.round(1).tolist()], data.left_out


def cvat_xml(shapes):
    labels = "<labels><label><name>urchin</name></label></labels>"
    return (
        f"<annotations><version>1.1</version><meta><job>{labels}</job></meta>{shapes}</annotations>"
    )


def studio_json(name, kind, **value):
    result = {"type": kind, "original_width": 128, "value": {**value, kind: ["urchin"]}}
    return json.dumps(
        [{"data": {"image": f"/data/upload/1/{name}"}, "annotations": [{"result": [result]}]}]
    )


@pytest.mark.parametrize(
    "shape",
    [
        'box xtl="16" ytl="16" xbr="48" ybr="48"',
        'box xtl="20.686" ytl="20.686" xbr="43.314" ybr="43.314" rotation="45"',
        'polygon points="16,20;30,16;48,48"',
        'ellipse cx="32" cy="32" rx="16" ry="16" rotation="30"',
        'mask rle="0, 1024" left="16" top="16" width="32" height="32"',
    ],
)
def test_cvats_shapes(tmp_path, shape):
    write_image(tmp_path / "images/a.jpg")
    shapes = f'<{shape} label="urchin"/><points label="urchin" points="1,1"/>'
    write(tmp_path / "annotations.xml", cvat_xml(f'<image name="a.jpg">{shapes}</image>'))
    boxes, (fault,) = boxes_of(tmp_path)
    assert (boxes, "its points gives no box" in fault) == ([SQUARE], True)


def test_cvats_tracks(tmp_path):
    write_images(tmp_path / "images", {"frame_000000": [], "frame_000001": []})
    box = '<box frame="{0}" outside="{0}" xtl="16" ytl="16" xbr="48" ybr="48"/>'
    write(
        tmp_path / "a.xml",
        cvat_xml(f'<track label="urchin">{box.format(0)}{box.format(1)}</track>'),
    )
    assert scenes_of(load_dataset(tmp_path, "val")) == {
        "frame_000000": [("urchin", 16, 16)],
        "frame_000001": [],
    }


@pytest.mark.parametrize(
    "more",
    [
        {"iscrowd": 1, "segmentation": {"counts": []}, "attributes": {"occluded": False}},
        {"bbox": [20.686, 20.686, 22.628, 22.628], "attributes": {"rotation": 45}},
        {"bbox": [], "segmentation": [[16, 20, 30, 16, 48, 48]]},
    ],
)
def test_what_cvat_says_in_coco(tmp_path, more):
    content = coco(scenes := {"a": [("echinus", 16, 16)]})
    content["annotations"][0] |= more
    assert boxes_of(write_coco(tmp_path / "a.json", tmp_path, scenes, content)) == ([SQUARE], [])


@pytest.mark.parametrize(
    ("after", "config"),
    [("0.2 0.3 2 0 0 0", ""), ("0.2 0.3 0.3 0.3", "kpt_shape: [2, 2]"), ("7", "")],
)
def test_keypoints_and_tracks_after_a_yolo_box(tmp_path, after, config):
    write_image(tmp_path / "a.jpg")
    write(tmp_path / "a.txt", f"0 0.25 {1 / 3} 0.25 {1 / 3} {after}\n")
    write(tmp_path / "data.yaml", f"names: [urchin]\nval: [a.jpg]\n{config}")
    assert load_dataset(tmp_path, "val").samples[0].truth.boxes.round(1).tolist() == [SQUARE]


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize(
    "files",
    [
        {"classes.txt": "urchin", "labels/0a1b2c3d-a.txt": f"0 0.25 {1 / 3} 0.25 {1 / 3}"},
        {"Annotations/0a1b2c3d__a.xml": voc([("urchin", 16, 16)])},
        {
            "p.json": studio_json(
                "0a1b2c3d-a.jpg",
                "rectanglelabels",
                x=37.5,
                y=50 / 3,
                width=25,
                height=100 / 3,
                rotation=90,
            )
        },
        {
            "annotations.xml": cvat_xml(
                '<image name="a.jpg"><polygon label="urchin" points="16,16;48,48"/></image>'
            )
        },
        {
            "data.yaml": "names: [urchin]\ntrain: train.txt",
            "train.txt": "data/images/train/a.jpg",
            "labels/train/a.txt": f"0 0.25 {1 / 3} 0.25 {1 / 3}",
        },
    ],
)
def test_an_export_without_images_takes_those_beside_it(tmp_path, files, zipped):
    for name in ("a", "from_a_later_dive"):
        write_image(tmp_path / f"images/{name}.jpg")
    for name, text in files.items():
        write(tmp_path / "export" / name, text)
    shutil.make_archive(tmp_path / "export", "zip", tmp_path / "export")
    data = load_dataset(tmp_path / ("export.zip" if zipped else "export"), "train")
    assert list(scenes_of(data).values()) == [[("urchin", 16, 16)]]


def test_public_sets_as_they_are_downloaded(tmp_path):
    for split, scenes in (("train", {"1": []}), ("test", SCENES)):
        name = f"instances_{split}.json"
        write_coco(tmp_path / "RUOD/RUOD_ANN" / name, tmp_path / "RUOD/RUOD_pic" / split, scenes)
        write_coco(
            tmp_path / "UODD/annotations/coco" / name, tmp_path / "UODD/imgs" / split, scenes
        )
        prefix = "URPC/train/" if split == "train" else "URPC/test-A-"
        write_voc(tmp_path / f"{prefix}box", tmp_path / f"{prefix}image", scenes)
    for name in ("RUOD", "UODD", "URPC"):
        assert scenes_of(load_dataset(tmp_path / name, "test")) == SCENES


def test_xml_in_the_encoding_that_it_declares(tmp_path):
    write_image(tmp_path / "a.jpg")
    text = '<?xml version="1.0" encoding="GBK"?>' + voc([("海胆", 16, 16)])
    write(tmp_path / "a.xml", text.encode("gbk"))
    assert load_dataset(tmp_path, "val").class_names == ("海胆",)


def test_two_classes_of_a_set_are_merged_only_when_asked(tmp_path):
    names = ("urchin", "Echinus", "sponge 1-2", "sponge 12")
    data = load_dataset(
        write_duo(tmp_path, scenes={"a": []}, content=coco({"a": []}, names)), "test"
    )
    assert data.class_names == names
    assert class_matches(names, ["echinus", "Sponge_12"]) == [-1, 0, 1, -1]
    assert data.renamed([("urchin", "echinus"), ("sponge 12", "sponge")]).class_names == (
        "Echinus",
        "sponge 1-2",
        "sponge",
    )


def test_labels_that_disagree_stop_the_command(tmp_path):
    write_yolo(tmp_path / "labels", tmp_path / "images")
    write(tmp_path / "data.yaml", f"names: {NAMES.split()[:3]}")
    write(tmp_path / "labels/classes.txt", NAMES)
    write_coco(tmp_path / "labels.json", tmp_path / "images")
    assert scenes_of(load_dataset(tmp_path, "val")) == SCENES
    write(tmp_path / "labels/2.txt", "0 0.5 0.5 0.1 0.1")
    with pytest.raises(
        UwDetectorError, match=r"data.yaml and COCO in .*labels.json disagree about 2"
    ):
        DatasetFiles(tmp_path)
    write(tmp_path / "labels/classes.txt", "crab")
    with pytest.raises(UwDetectorError, match="class lists differ"):
        DatasetFiles(tmp_path)


@pytest.mark.parametrize(("option", "name"), [("--coco", "found.json"), ("--yolo", "found")])
def test_a_models_labels_never_pass_for_truth(tmp_path, blob_model, option, name):
    labelled = SCENES | {"2": [("scallop", 0, 0)]}
    write_yolo(tmp_path / "labels", tmp_path / "images", labelled)
    write_images(tmp_path / "images")
    write(tmp_path / "labels/classes.txt", NAMES)
    words = [
        tmp_path / "images",
        "--model",
        blob_model,
        "--input-size",
        128,
        option,
        tmp_path / name,
    ]
    assert main(["detect", *map(str, words), "--backend=onnx"]) == 0
    assert scenes_of(load_dataset(tmp_path, "val")) == labelled
    with pytest.raises(UwDetectorError, match="none has changed"):
        checked_part(load_dataset(tmp_path / name, "val"), tmp_path)
    if option == "--yolo":
        write(tmp_path / "found/labels/2.txt", "0 0.5 0.5 0.1 0.1")
        part = checked_part(load_dataset(tmp_path / name, "val"), tmp_path)
        assert ([it.path.stem for it in part.samples], len(part.left_out)) == (["2"], 1)


@pytest.mark.parametrize("zipped", [False, True])
def test_corrections_that_are_saved_in_the_folder_win(tmp_path, blob_model, zipped):
    write_images(tmp_path / "in")
    words = [
        tmp_path / "in",
        "--model",
        blob_model,
        "--input-size",
        128,
        "--yolo",
        tmp_path / "set",
    ]
    assert main(["detect", *map(str, words), "--backend=onnx"]) == 0
    export = tmp_path / ("export" if zipped else "set/export")
    write(export / "classes.txt", "crab")
    write(export / "labels/0a1b2c3d-2.txt", f"0 0.25 {1 / 3} 0.25 {1 / 3}")
    if zipped:
        shutil.make_archive(tmp_path / "set/export", "zip", export)
    assert list(scenes_of(load_dataset(tmp_path / "set", "train")).values()) == [[("crab", 16, 16)]]
