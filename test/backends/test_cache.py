import os
import shutil

import numpy as np
import pytest

from uw_detector import Detector
from uw_detector.backends import cache
from uw_detector.model.catalog import SHIPPED_FOLDER

FRAME = np.random.default_rng(0).integers(0, 256, (36, 64, 3), np.uint8)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "uw_detector"


@pytest.fixture
def compilations(monkeypatch):
    from uw_detector.backends.open_vino import openvino

    calls, compile_model = [], openvino.Core.compile_model

    def counted(*arguments):
        calls.append(1)
        return compile_model(*arguments)

    monkeypatch.setattr(openvino.Core, "compile_model", counted)
    return calls


def outputs(model):
    backend = Detector(model, backend="openvino", input_size=64).backend
    return np.concatenate([it.ravel() for it in backend(np.resize(FRAME, (1, 64, 64, 3)))])


def test_a_second_start_compiles_nothing_and_finds_the_same(compilations):
    assert np.array_equal(outputs("bse"), outputs("bse"))
    assert len(compilations) == 1


def test_new_weights_under_an_old_name_are_compiled(blob_model, tmp_path):
    path = shutil.copy(blob_model, tmp_path / "model.onnx")
    old = outputs(path)
    shutil.copy(SHIPPED_FOLDER / "bse.onnx", path)
    assert not np.array_equal(outputs(path), old)


@pytest.mark.parametrize(
    "damage", [lambda it: b"", lambda it: it[:-9], lambda it: it[:-9] + bytes(9)]
)
def test_a_damaged_file_is_made_again(blob_model, folder, compilations, damage):
    wanted = outputs(blob_model)
    (file,) = folder.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert np.array_equal(outputs(blob_model), wanted)
    assert np.array_equal(outputs(blob_model), wanted)
    assert len(compilations) == 2


def test_a_stored_model_that_openvino_refuses_is_compiled_again(blob_model, monkeypatch):
    wanted = outputs(blob_model)
    monkeypatch.setattr(cache, "fetch", lambda key: b"not a model" * 99)
    assert np.array_equal(outputs(blob_model), wanted)


def test_a_folder_that_cannot_be_written_costs_only_time(blob_model, folder, compilations):
    folder.parent.write_text("not a folder")
    assert np.array_equal(outputs(blob_model), outputs(blob_model))
    assert len(compilations) == 2


def test_only_the_files_last_used_are_kept(folder):
    for number in range(cache.FILES_KEPT):
        cache.keep(str(number), b"model")
        os.utime(max(folder.iterdir(), key=os.path.getmtime), (number, number))
    assert cache.fetch("0") == b"model"
    cache.keep("new", b"model")
    assert len(list(folder.iterdir())) == cache.FILES_KEPT
    assert [cache.fetch(key) for key in ("0", "1", "2")] == [b"model", None, b"model"]
