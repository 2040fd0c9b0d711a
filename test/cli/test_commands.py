import json
import subprocess
import sys

import pytest

from uw_detector.cli import main
from uw_detector.model.architecture_names import ARCHITECTURES


def test_help_loads_no_heavy_library():
    program = (
        "import sys; from uw_detector.cli import build_parser; build_parser();"
        "sys.exit(' '.join({'numpy', 'cv2', 'torch', 'onnxruntime'} & set(sys.modules)) or 0)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_models_lists_every_architecture(capsys):
    assert main(["models"]) == 0
    rows = {line.split()[0]: line for line in capsys.readouterr().out.splitlines()[1:]}
    assert list(rows) == list(ARCHITECTURES)
    assert "shipped" in rows["bse"]
    assert rows["emr-mr"].endswith("to train  YOLOv8n + MBFDown + RTRA")


def test_bench_times_each_stage_at_each_size(blob_model, tmp_path, capsys):
    figures = tmp_path / "bench.json"
    arguments = ["bench", "--model", str(blob_model), "--backend", "onnx", "--calls", "3"]
    arguments += ["--input-size", "64", "128", "--json", str(figures)]
    assert main(arguments) == 0
    rows = json.loads(figures.read_text())["rows"]
    assert [(row["backend"], row["input_size"]) for row in rows] == [("onnx", 64), ("onnx", 128)]
    for row in rows:
        assert list(row["ms"]) == ["preprocess", "inference", "postprocess", "total"]
        assert 0 < row["ms"]["inference"]["median"] < row["ms"]["total"]["p99"]
        assert row["memory_mb"] > 20
    assert "1920x1080" in capsys.readouterr().out
    assert main(arguments) == 1
    assert "already exists" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("option", "message"),
    [(["--model", "bes"], "unknown model"), (["--input-size", "65"], "not 65")],
)
def test_bench_names_a_bad_setting(option, message, capsys):
    assert main(["bench", *option]) == 1
    assert message in capsys.readouterr().err
