import json

import onnx
import pytest
from blob_model import CLASS_NAMES, write_blob_model
from labelled_sets import write, write_voc

from uw_detector.cli import main
from uw_detector.datasets.held_out import image_key, packed
from uw_detector.imaging.files import read_image
from uw_detector.model.info import ModelInfo


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        (["--min-recall", 0.6, "--max-false-alarms", 0.25], ""),
        (["--min-recall", 0.61], "recall 0.6000 is below"),
        (["--max-false-alarms", 0.2], "0.250 false alarms a frame"),
        (["--min-ap50", 0.45, "--score-threshold", 0.99], "finds nothing"),
    ],
)
def test_limits_at_the_working_threshold(dive, evaluate, capsys, options, fault):
    evaluate(dive, *options, status=int(bool(fault)))
    assert fault in capsys.readouterr().err


def test_a_baseline_holds_each_class_under_the_vehicles_parameters(
    dive, evaluate, tmp_path, capsys
):
    baseline = write(tmp_path / "baseline.json", json.dumps(evaluate(dive)))
    evaluate(dive, "--baseline", baseline)
    text = """
    /**: {ros__parameters: {score_threshold: 0.9, input_size: 640, use_sim_time: true}}
    rov:
      uw_detector: {ros__parameters: {score_threshold: 0.4, class_thresholds: {cucumber: 0.99}}}
      sonar: {ros__parameters: {model: ping360}}
    """
    options = "--baseline", baseline, "--params-file", write(tmp_path / "rov.yaml", text)
    scores = evaluate(dive, *options, status=1)
    assert (scores["threshold"], scores["hits"], scores["frames_with_false_alarm"]) == (0.4, 2, 0)
    assert "sea cucumber's recall has fallen from 0.500 to 0.000" in capsys.readouterr().err
    evaluate(dive, "--baseline", baseline, "--classes", "urchin", status=1)
    assert "sea cucumber has 0 labels, and 2 in the baseline" in capsys.readouterr().err


@pytest.mark.parametrize("lost", ["labels/2.xml", "images/10.png"])
@pytest.mark.parametrize("as_bag", [False, True])
def test_data_that_went_missing_fails_it(tmp_path, evaluate, lost, as_bag):
    write_voc(tmp_path / "set/labels", tmp_path / "set/images")
    (tmp_path / "set" / lost).unlink()
    assert main(["make-bag", str(tmp_path / "set"), "--out", str(tmp_path / "bag")]) == 0
    assert (
        evaluate(tmp_path / ("bag" if as_bag else "set"), "--min-ap50", 0.5, status=1)["ap50"] == 1
    )


def test_a_model_is_not_scored_on_its_training_images(dive, evaluate, blob_model, tmp_path):
    model, learned = onnx.load(blob_model), [image_key(read_image(dive / "images/test/b.png"))]
    info = ModelInfo("blobs", CLASS_NAMES, training={"images": packed(learned)})
    onnx.helper.set_model_props(model, info.to_metadata())
    onnx.save(model, tmp_path / "trained.onnx")
    assert main(["make-bag", str(dive), "--out", str(tmp_path / "bag")]) == 0
    for source in (dive, tmp_path / "bag"):
        scores = evaluate(source, "--model", tmp_path / "trained.onnx")
        assert [it["frames"] for it in scores["models"]] == [3, 3]


def test_models_for_other_classes_are_compared_and_classes_renamed(dive, evaluate, tmp_path):
    other = write_blob_model(tmp_path / "other.onnx", ("a", "b", "c", "d"))
    assert [it["ap50"] > 0 for it in evaluate(dive, "--model", other)["models"]] == [True, False]
    scores = evaluate(dive, "--model", other, "--rename", "urchin=b, sea cucumber=B")
    assert {name: it["hits"] for name, it in scores["models"][1]["classes"].items()} == {"b": 2}
    assert evaluate(dive, "--rename", "crab=b", status=1) is None
