import os
from pathlib import Path

import pytest
from blob_model import write_blob_model

import uw_detector.backends  # noqa: F401 (turns telemetry off before a test imports ONNX Runtime)

REPOSITORY = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """The tests' models must not push the user's out of the cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def data():
    """The data folder. A test that asks for it is skipped where there is none."""
    folder = Path(os.environ.get("UW_DETECTOR_DATA", REPOSITORY.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no data folder at {folder}: set UW_DETECTOR_DATA")
    return folder.resolve()


@pytest.fixture(scope="session")
def blob_model(tmp_path_factory):
    """A tiny real model in our format. See blob_model.py for what it finds."""
    return write_blob_model(tmp_path_factory.mktemp("models") / "blobs.onnx")
