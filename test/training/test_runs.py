import csv
import errno
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import onnx
import pytest
import torch

from uw_detector import Detector
from uw_detector.backends.weights import load_weights, read_tensors, write_tensors
from uw_detector.cli import main
from uw_detector.datasets import load_dataset
from uw_detector.datasets.held_out import training_splits
from uw_detector.evaluation.metrics import score
from uw_detector.imaging.files import read_image
from uw_detector.nets.architectures import build_network
from uw_detector.training import learner
from uw_detector.training.recipes import RECIPES, Augmentation, Recipe
from uw_detector.training.transfer import copy_layers

SMALL = ["--model", "swift-lite", "--crop", "64", "--input-size", "128", "--batch", "8"]
WITHOUT_EXPORT = """
from uw_detector.cli import main
from uw_detector.training import run
run.export_onnx = lambda *_: None
raise SystemExit(main())
"""


def command(data, out, *more):
    return ["train", "--data", str(data), "--out", str(out), "--device", "cpu", *SMALL, *more]


def interrupted(*arguments):
    raise KeyboardInterrupt


def curves(folder):
    with (folder / "curves.csv").open() as file:
        return [
            {name: float(value or "nan") for name, value in row.items()}
            for row in csv.DictReader(file)
        ]


@pytest.fixture(autouse=True)
def _short_runs(monkeypatch, request):
    monkeypatch.setattr("uw_detector.training.run.VALIDATIONS", 2)
    if "exporting" not in request.fixturenames:
        monkeypatch.setattr("uw_detector.training.run.export_onnx", lambda *_: None)


@pytest.fixture
def exporting():
    """An export takes longer than these runs, so only the tests that read one make it."""


@pytest.fixture(scope="module")
def trained(shapes, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    assert main(command(shapes, out, "--epochs", "50")) == 0
    return out


def test_a_run_learns_and_leaves_a_model_ready_to_use(trained, shapes):
    rows = curves(trained)
    assert [rows[-1]["epoch"], len(rows)] == [50, 10]
    assert rows[-1]["ap50"] > 0.8
    assert read_image(trained / "curves.png").size
    detector = Detector(trained / "model.onnx")
    assert (detector.input_size, detector.tuned(input_size=64).input_size) == (128, 64)
    sample = load_dataset(shapes, "val").samples[0]
    assert detector.class_names == ("crab", "urchin")
    assert set(detector(read_image(sample.path)).class_ids) == set(sample.truth.class_ids)


def test_int8_is_as_good_and_cannot_saturate(trained, shapes):
    arguments = ["--precision", "int8", "--data", str(shapes)]
    assert main(["export", str(trained / "model.safetensors"), *arguments]) == 0
    val, ap50 = load_dataset(shapes, "val"), {}
    for name in ("model.onnx", "model.int8.onnx"):
        detector = Detector(trained / name, input_size=128, score_threshold=0.01)
        found = [detector(read_image(sample.path)) for sample in val.samples]
        scores = score([sample.labels for sample in val.samples], found, val.class_names)
        ap50[detector.backend.precision] = scores.ap50
    assert ap50["int8"] == pytest.approx(ap50["fp32"], abs=0.03)
    constants = map(onnx.numpy_helper.to_array, onnx.load(trained / name).graph.initializer)
    largest = max(abs(array.astype(int)).max() for array in constants if array.dtype == "int8")
    assert 2 * 255 * largest < 2**15


def test_a_killed_run_resumes_exactly(shapes, shape_set, tmp_path):
    empty = shape_set("empty", 8, lefts=())

    def start(name):
        arguments = command(shapes, tmp_path / name, "--epochs", "4", "--data", str(empty))
        return subprocess.Popen([sys.executable, "-c", WITHOUT_EXPORT, *arguments])

    assert start("whole").wait() == 0
    killed, folder = start("killed"), tmp_path / "killed"
    while killed.poll() is None and not ((folder / "curves.csv").exists() and curves(folder)[2:]):
        time.sleep(0.02)
    killed.kill()
    killed.wait()
    assert len(curves(folder)) < 10
    assert start("killed").wait() == 0
    whole, resumed = (
        read_tensors(tmp_path / name / "checkpoint.safetensors")[0] for name in ("whole", "killed")
    )
    assert whole["picker/alarms"][32:, 0].all()
    torch.testing.assert_close(resumed, whole, rtol=0, atol=0)


def test_a_swift_run_of_format_1_opens_as_swift_lite(trained, shapes, tmp_path):
    for name in ("checkpoint.safetensors", "model.safetensors"):
        tensors, metadata = read_tensors(trained / name)
        ((key, text),) = metadata.items()
        text = text.replace(
            f'"format_version": {json.loads(text)["format_version"]}', '"format_version": 1'
        )
        write_tensors(tmp_path / name, tensors, {key: text.replace("swift-lite", "swift")})
    assert load_weights(tmp_path / "model.safetensors")[1].architecture == "swift-lite"
    assert main(command(shapes, tmp_path, "--epochs", "50")) == 0


def test_a_run_keeps_its_augmentation_across_releases(shapes, tmp_path, monkeypatch):
    earlier = Recipe(augmentation=Augmentation(scale=(0.4, 1.9)))
    with monkeypatch.context() as patch:
        patch.setitem(RECIPES, "default", earlier)
        assert main(command(shapes, tmp_path / "whole", "--epochs", "1")) == 0
        patch.setattr(learner.Learner, "step", interrupted)
        assert main(command(shapes, tmp_path / "resumed", "--epochs", "1")) != 0
    assert main(command(shapes, tmp_path / "resumed", "--epochs", "1")) == 0
    whole, resumed = (
        read_tensors(tmp_path / name / "checkpoint.safetensors")[0] for name in ("whole", "resumed")
    )
    torch.testing.assert_close(resumed, whole, rtol=0, atol=0)


def test_a_checkpoint_of_format_2_resumes_as_it_began(trained, shapes, tmp_path, monkeypatch):
    start = ["--epochs", "2", "--init", str(trained / "model.safetensors")]
    with monkeypatch.context() as patch:
        patch.setattr(learner.Learner, "step", interrupted)
        assert main(command(shapes, tmp_path, *start)) != 0
    tensors, metadata = read_tensors(tmp_path / "checkpoint.safetensors")
    ((key, text),) = metadata.items()
    record = json.loads(text) | {"format_version": 2}
    assert record["identity"]["easy_epochs"] == 0
    record["identity"] |= {"easy_epochs": 40, "augmentation": {"scale": [0.3, 2.0], "water": 0.8}}
    record["curves"] = [dict.fromkeys(curves(trained)[0].keys() - {"alarmed"}, 0)]
    write_tensors(tmp_path / "checkpoint.safetensors", tensors, {key: json.dumps(record)})
    monkeypatch.setattr("uw_detector.training.overlays.caption", interrupted)
    assert main(command(shapes, tmp_path, *start)) == 0
    assert load_weights(tmp_path / "model.safetensors")[1].training["easy_epochs"] == 40


def test_a_run_resumes_at_its_own_sizes_unless_others_are_named(shapes, tmp_path, monkeypatch):
    plain = ["train", f"--data={shapes}", f"--out={tmp_path}", "--model=swift-lite", "--epochs=2"]
    with monkeypatch.context() as patch:
        patch.setattr("uw_detector.training.run.Run.finish", interrupted)
        assert main([*plain, "--input-size=96", "--crop=128"]) != 0
    assert main([*plain, "--input-size=128"]) != 0
    assert main(plain) == 0
    info = load_weights(tmp_path / "model.safetensors")[1]
    assert (info.input_size, info.training["crop"]) == (96, 128)


def test_two_processes_train_one_model(shapes, tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    loopback = ["--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0"]
    arguments = command(shapes, tmp_path, "--epochs", "2", "--model", "bse")
    (script := tmp_path / "train.py").write_text(WITHOUT_EXPORT)
    launch = [*torchrun, *loopback, "--local-addr", "127.0.0.1", script, *arguments]
    done = subprocess.run(launch, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("Training bse") == 1
    assert curves(tmp_path)[-1]["step"] == 2 * 32 / (8 * 2)
    assert load_weights(tmp_path / "model.safetensors")[1].training["processes"] == 2


def test_slow_validations_are_left_out_of_a_run_against_the_clock(shapes, tmp_path, monkeypatch):
    monkeypatch.setattr("uw_detector.training.run.VALIDATIONS", 4)
    monkeypatch.setattr("uw_detector.training.run.VALIDATING_SHARE", 1e-9)
    assert main(command(shapes, tmp_path, "--epochs", "2", "--minutes", "10")) == 0
    assert [row["progress"] for row in curves(tmp_path)] == [0.25, 1]


def test_a_time_budget_ends_the_schedule(shapes, tmp_path, exporting):
    assert main(command(shapes, tmp_path, "--epochs", "1000000", "--minutes", "0.01")) == 0
    assert curves(tmp_path)[-1]["progress"] == 1
    assert (tmp_path / "model.onnx").exists()


def test_fine_tuning_under_a_teacher_starts_from_what_was_learned(trained, shapes, tmp_path):
    weights = str(trained / "model.safetensors")
    more = ["--epochs", "1", "--learning-rate", "1e-4", "--init", weights, "--teacher", weights]
    assert main(command(shapes, tmp_path, *more)) == 0
    assert curves(tmp_path)[0]["ap50"] > 0.7
    assert str(trained) not in str(load_weights(tmp_path / "model.safetensors")[1])


@pytest.mark.parametrize("recipe", ["bse-paper", "emr-paper"])
def test_the_papers_recipes_run(recipe, shapes, tmp_path):
    assert main(command(shapes, tmp_path, "--recipe", recipe, "--epochs", "1")) == 0
    record = load_weights(tmp_path / "model.safetensors")[1].training
    assert (record["learning_rate"], record["augmentation"]["water"]) == (0.01, 0)


def test_classes_keep_their_outputs_by_name():
    source, target = build_network("bse", 2), build_network("bse", 3)
    fresh = target.heads[0].classes[0][-1].weight.clone()
    assert copy_layers(source, ["echinus", "scallop"], target, ["crab", "Scallops", "urchin"]) == 1
    old, new = (network.heads[0].classes[0][-1].weight for network in (source, target))
    assert torch.equal(new, torch.stack([fresh[0], old[1], old[0]]))


def test_emr_starts_from_the_layers_that_it_shares_with_bse():
    source, target = build_network("bse", 4), build_network("emr", 4)
    assert 0.1 < copy_layers(source, list("abcd"), target, list("abcd")) < 0.5
    torch.testing.assert_close(
        target.backbone[2][1].state_dict(), source.backbone[2][1].state_dict()
    )


def test_attention_joins_a_trained_network_without_changing_it():
    source, target = build_network("emr-m", 4), build_network("emr-mr", 4)
    copy_layers(source, list("abcd"), target, list("abcd"))
    images = torch.rand(2, 3, 64, 96)
    torch.testing.assert_close(target(images), source(images))


def test_without_val_runs_of_train_are_held_out_and_test_is_left_alone(shapes_without_val):
    train, val = training_splits(shapes_without_val)
    assert [int(sample.path.stem) for sample in val.samples] == [3, 4, 5, 33, 34, 35, 63, 64, 65]
    assert len({sample.path for sample in [*train.samples, *val.samples]}) == 90
    assert {sample.path.parent.name for sample in [*train.samples, *val.samples]} == {"train"}


@pytest.mark.parametrize("entries", ["train: .", "train: .\nval: ."])
def test_a_model_is_scored_only_on_the_images_that_it_held_out(entries, shapes, tmp_path, capsys):
    data = tmp_path / "data"
    data.mkdir()
    (data / "data.yaml").write_text(f"{entries}\nnames: [crab]\n")
    for sample in load_dataset(shapes, "train").samples:
        label = Path(shutil.copy(sample.path, data)).with_suffix(".txt")
        label.write_text("0 0.5 0.5 0.2 0.2\n")
    assert main(command(data, tmp_path / "run", "--epochs", "1")) == 0
    assert (
        main(["evaluate", str(data), "--model", str(tmp_path / "run" / "model.safetensors")]) == 0
    )
    assert "split val: 4 frames" in capsys.readouterr().out


def test_other_settings_never_replace_a_run(trained, shapes, capsys):
    before = (trained / "model.safetensors").read_bytes()
    assert main(command(shapes, trained, "--epochs", "3")) == 1
    assert "holds a run with epochs 50, not 3" in capsys.readouterr().err
    assert (trained / "model.safetensors").read_bytes() == before


@pytest.mark.parametrize(("fault", "message"), [("nan", "no longer finite"), ("disk", "No space")])
def test_a_fault_stops_the_run_and_leaves_it_resumable(
    fault, message, shapes, tmp_path, monkeypatch, capsys
):
    def is_late():
        return (tmp_path / "curves.csv").exists() and curves(tmp_path)[-1]["progress"] == 1

    def diverging(*arguments, loss=learner.detection_loss):
        return loss(*arguments) * (torch.nan if (tmp_path / "curves.csv").exists() else 1)

    def filling_up(path, data, write=Path.write_bytes):
        if is_late():
            write(path, data[:1000])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, data)

    arguments = command(shapes, tmp_path, "--epochs", "1")
    with monkeypatch.context() as patch:
        if fault == "nan":
            patch.setattr(learner, "detection_loss", diverging)
        else:
            patch.setattr(Path, "write_bytes", filling_up)
        assert main(arguments) == 1
    assert message in capsys.readouterr().err
    tensors, metadata = read_tensors(tmp_path / "checkpoint.safetensors")
    assert '"step": 2,' in metadata["uw_detector_checkpoint"]
    assert all(tensor.isfinite().all() for tensor in tensors.values())
    assert main(arguments) == 0


@pytest.mark.parametrize(
    ("option", "message"),
    [
        (["--crop", "100"], "the crop must be a multiple of 32"),
        (["--batch", "99999"], "lower --batch"),
        (["--epochs", "0"], "epochs must be above zero"),
        (["--minutes", "nan"], "minutes must be above zero"),
        (["--model", "bes"], "unknown architecture"),
        (["--device", "cuda:99"], "no device cuda:99"),
    ],
)
def test_bad_settings_get_one_line(option, message, shapes, tmp_path, capsys):
    assert main(command(shapes, tmp_path / "run", *option)) == 1
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert not (tmp_path / "run").exists()


def test_another_start_of_the_same_name_is_no_resumption(trained, shapes, tmp_path, capsys):
    first = ["--epochs", "1", "--init", str(trained / "model.safetensors")]
    assert main(command(shapes, tmp_path, *first)) == 0
    other = shutil.copytree(tmp_path, tmp_path / "other") / "model.safetensors"
    assert main(command(shapes, tmp_path, *first[:-1], str(other))) == 1
    assert "another --init" in capsys.readouterr().err


@pytest.mark.parametrize("keeps", [False, True])
def test_the_starting_models_classes_are_named_or_kept(
    trained, shape_set, shapes, tmp_path, caplog, keeps
):
    data = shape_set("own", 16, names=("animal_crab",))
    more = [
        "--epochs",
        "4",
        "--init",
        str(trained / "model.safetensors"),
        "--rename",
        "animal_crab=crab",
    ]
    assert main(command(data, tmp_path / "run", *more, *["--keep-classes"] * keeps)) == 0
    detector = Detector(tmp_path / "run/model.safetensors", input_size=128, score_threshold=0.01)
    assert detector.class_names == ("crab", "urchin")[: 1 + keeps]
    assert ("Dropped, as the data lacks them: urchin" in caplog.text) != keeps
    if keeps:
        val = load_dataset(shapes, "val").samples
        found = [detector(read_image(it.path)) for it in val]
        assert (
            score([it.labels for it in val], found, detector.class_names).classes["urchin"].ap50
            > 0.7
        )
