import numpy as np
import pytest
from blob_model import write_blob_model
from coco_reference import pycocotools_scores
from labelled_sets import coco, write, write_duo, write_voc

from uw_detector import Detector
from uw_detector.cli import main
from uw_detector.datasets import load_dataset
from uw_detector.imaging.files import read_image

URCHIN_AP, CUCUMBER_AP = 67 / 101, 51 / 101  # recall reaches 2/3 and 1/2, at full precision


def test_every_figure_of_a_known_dive(dive, evaluate, capsys):
    scores = evaluate(dive)
    assert (scores["frames"], scores["split"], scores["labels"]) == (4, "test", 5)
    assert scores["classes"]["urchin"]["ap50"] == pytest.approx(URCHIN_AP)
    for key in ("ap", "ap50", "ap75", "ap_small"):
        assert scores[key] == pytest.approx((URCHIN_AP + CUCUMBER_AP) / 2)
    assert scores["ap_large"] is None
    assert (scores["precision"], scores["recall"]) == (3 / 4, 3 / 5)
    assert scores["best"]["threshold"] == pytest.approx(0.98, abs=0.01)
    assert scores["unscored"] == ["scallop", "starfish"]
    assert scores["confusion"]["counts"][0] == [2, 0, 0, 1, 0]
    output = capsys.readouterr().out
    assert "urchin 3 0.663 0.663" in " ".join(output.split())
    assert "never labels them: scallop, starfish" in output


def test_a_set_with_no_animals_is_scored_on_the_classes_that_it_lists(tmp_path, evaluate, capsys):
    seen = {
        "a": [("echinus", 0, 0), ("echinus", 64, 32)],
        "b": [("starfish", 0, 0)],
        "c": [],
        "d": [],
    }
    pool = write_duo(
        tmp_path / "pool", scenes=seen, content=coco({k: [] for k in seen}, ["urchin"])
    )
    scores = evaluate(pool, "--report", tmp_path / "report.html")
    assert (scores["false_alarms_per_frame"], scores["frames_with_false_alarm"]) == (0.5, 0.25)
    assert (scores["ap50"], scores["classes"]["urchin"]["false_alarms"]) == (None, 2)
    assert "0.50 a frame, in 25.0% of the frames" in capsys.readouterr().out
    assert ">nan" not in (tmp_path / "report.html").read_text()
    evaluate(pool, "--min-ap50", 0, status=1)
    assert "need labelled objects" in capsys.readouterr().err


def test_two_runs_agree_exactly(dive, evaluate, capsys):
    assert (evaluate(dive), capsys.readouterr().out) == (evaluate(dive), capsys.readouterr().out)


def test_a_bag_scores_as_its_data_set_does(dive, evaluate, tmp_path):
    assert main(["make-bag", str(dive), "--out", str(tmp_path / "bag")]) == 0
    assert evaluate(tmp_path / "bag")["models"] == evaluate(dive)["models"]


def test_classes_narrow_the_score(dive, evaluate):
    scores = evaluate(dive, "--classes", "echinus,starfish")
    assert scores["ap50"] == pytest.approx(URCHIN_AP)
    assert (list(scores["classes"]), scores["unscored"]) == (["urchin"], ["starfish"])


def test_the_threshold_moves_recall_but_not_average_precision(dive, evaluate):
    scores = evaluate(dive, "--score-threshold", 0.999)
    assert (scores["recall"], scores["ap"]) == (0, evaluate(dive)["ap"])


def test_models_are_compared_on_the_same_classes(dive, evaluate, tmp_path, capsys, caplog):
    other = write_blob_model(tmp_path / "other.onnx", ("crab", "Sea_Urchins", "kelp", "rock"))
    first, second = evaluate(dive, "--model", other)["models"]
    assert first["ap50"] > second["ap50"] == pytest.approx(URCHIN_AP / 2)
    assert "has no class 'sea cucumber'" in caplog.text
    assert "AP50 sea cucumber 0.505 0.000" in " ".join(capsys.readouterr().out.split())


def test_the_source_may_follow_the_model(dive, blob_model, capsys):
    assert main(["evaluate", "--model", str(blob_model), str(dive), "--backend=onnx"]) == 0
    assert "4 frames" in capsys.readouterr().out


def test_the_gate_fails_after_saving_the_figures(dive, evaluate, capsys):
    evaluate(dive, "--min-ap50", 0.58)
    assert evaluate(dive, "--min-ap50", 0.59, status=1)["frames"] == 4
    assert "AP50 0.5842 is below --min-ap50 0.59" in capsys.readouterr().err


@pytest.mark.parametrize("kept_bytes", [None, 60])
def test_losing_a_hard_frame_cannot_pass_the_gate(dive, evaluate, caplog, kept_bytes):
    image = dive / "images/test/b.png"
    write(image, image.read_bytes()[:kept_bytes]) if kept_bytes else image.unlink()
    scores = evaluate(dive, "--min-ap50", 0.1, status=1)
    assert (scores["frames"], len(scores["lost"])) == (3, 1)
    assert "b.png" in caplog.text


def test_an_existing_file_is_replaced_only_when_asked(dive, evaluate, tmp_path):
    report = write(tmp_path / "report.html", "mine")
    assert evaluate(dive, "--report", report, status=1) is None
    assert report.read_text() == "mine"
    evaluate(dive, "--report", report, "--overwrite")
    assert report.read_text().startswith("<!doctype html>")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--split", "val"], "no split 'val': it has test"),
        (["--classes", "crab"], "unknown class 'crab'"),
        (["--classes", "starfish"], "never labels starfish"),
        (["--model", "gone.onnx"], "gone.onnx"),
    ],
)
def test_bad_options_get_one_line(dive, evaluate, capsys, options, message):
    assert evaluate(dive, *options, status=1) is None
    assert message in capsys.readouterr().err.splitlines()[-1]


def test_data_with_none_of_the_models_classes_is_refused(tmp_path, evaluate, capsys):
    write_voc(tmp_path / "set", tmp_path / "set", {"a": [("echinus", 0, 0)]})
    labels = tmp_path / "set/a.xml"
    write(labels, labels.read_text().replace("echinus", "0"))
    evaluate(tmp_path / "set", status=1)
    assert "no class in common" in capsys.readouterr().err


def test_a_bag_without_labels_is_refused(data, evaluate, capsys):
    evaluate(data / "bags/images.bag", status=1)
    assert "no ground truth" in capsys.readouterr().err


def test_a_real_model_on_real_frames_equals_pycocotools(data, tmp_path, evaluate):
    for labels in sorted((data / "ruie/Annotations").glob("*.xml"))[::15]:
        image = data / "ruie/JPEGImages" / f"{labels.stem}.jpg"
        for path in (labels, image):
            write(tmp_path / "set" / path.name, path.read_bytes())
    model = data / "models/yolov10n-ultralytics.onnx"
    scores = evaluate(tmp_path / "set", "--model", model)["models"][1]
    detector = Detector(model, input_size=128, score_threshold=0.001, threads=1, backend="onnx")
    samples = load_dataset(tmp_path / "set", "test").in_classes(detector.class_names).samples
    found = [detector(read_image(sample.path)) for sample in samples]
    expected = pycocotools_scores([sample.labels for sample in samples], found, 4).stats[:3]
    assert scores["ap50"] > 0.1
    np.testing.assert_allclose([scores[key] for key in ("ap", "ap50", "ap75")], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("option", "value", "limits"),
    [("--min-ap50", "60", "0 to 1"), ("--min-ap50", "nan", "0 to 1"), ("--rate", "0", "0.01 to")],
)
def test_a_number_out_of_range_is_refused(dive, evaluate, capsys, option, value, limits):
    with pytest.raises(SystemExit, match="2"):
        evaluate(dive, option, value)
    assert f"{option}: must be from {limits}" in capsys.readouterr().err
