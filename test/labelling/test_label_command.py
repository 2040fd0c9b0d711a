import cv2
import numpy as np
import pytest
from blob_model import CLASS_NAMES, blob_image

from uw_detector.cli import main
from uw_detector.datasets import load_dataset
from uw_detector.detections import overlaps
from uw_detector.labelling.choice import Look, choose


def write_dive(folder, scenes):
    """Each scene five times over, sharp only in its third frame, and then darkness."""
    folder.mkdir(parents=True)
    for scene in scenes:
        grain = np.random.default_rng(scene).uniform(20, 110, (24, 40, 1)).astype(np.uint8)
        image = np.maximum(grain.repeat(16, 0).repeat(16, 1), blob_image([(1, 64, 96)]))
        image[96:128, 64:96] = 0, 255, 0
        for take in range(5):
            frame = image if take == 2 else cv2.GaussianBlur(image, (0, 0), 3 + take)
            cv2.imwrite(str(folder / f"{5 * scenes.index(scene) + take}.png"), frame)
    cv2.imwrite(str(folder / "99.png"), blob_image([]))
    return folder


def label(*words):
    return main(["label", *map(str, words), "--backend=onnx", "--threads=1"])


def test_it_takes_the_sharp_frame_of_each_scene_and_a_second_dive_adds(tmp_path, blob_model):
    first, second = (
        write_dive(tmp_path / "a/dive", [0, 1, 2]),
        write_dive(tmp_path / "b/dive", [3, 1]),
    )
    options = "--out", (out := tmp_path / "set"), "--model", blob_model
    assert label(first, "--frames", 3, *options) == 0
    assert {it.name.split("_")[1] for it in (out / "images").iterdir()} == {"2", "7", "12"}
    (corrected := next((out / "labels").glob("dive_2_*"))).write_text("")
    assert label(first, second, "--frames", 1, *options) == 0
    data = load_dataset(out, "train")
    assert (data.class_names, corrected.read_text()) == (CLASS_NAMES, "")
    assert sorted(
        (it.path.name.split("_")[1], it.unchecked, len(it.labels)) for it in data.samples
    ) == [("12", True, 1), ("2", False, 0), ("2", True, 1), ("7", True, 1)]


def test_a_folder_of_other_things_is_left_alone(tmp_path, blob_model, capsys):
    dive = write_dive(tmp_path / "dive", [0])
    assert label(dive, "--out", tmp_path, "--model", blob_model) == 1
    assert "not a folder that `label` made" in capsys.readouterr().err


def test_of_equal_frames_the_doubtful_one_comes_first():
    assert choose([Look(1, row) for row in np.eye(3)], [0, 0.5, 0], 1) == [1]


def test_find_labels_things_by_their_names(tmp_path, data, capsys):
    pytest.importorskip("transformers", reason="needs the find extra")
    sample = max(
        load_dataset(data / "tanks", "test").samples, key=lambda it: np.ptp(it.truth.boxes[:1, ::2])
    )
    words = "--find", "Starfish; bicycle", "--find-model", "google/owlvit-base-patch32"
    if label(sample.path, "--out", tmp_path / "set", *words):
        assert "cannot load google/" in capsys.readouterr().err
        pytest.skip("Hugging Face cannot be reached")
    found = load_dataset(tmp_path / "set", "train")
    assert found.class_names == ("Starfish", "bicycle")
    assert set(found.samples[0].labels.class_ids) == {0}
    assert overlaps(found.samples[0].labels.boxes, sample.truth.boxes).max() > 0.7
