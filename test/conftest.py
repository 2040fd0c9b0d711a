import os
from pathlib import Path

import pytest
from blob_model import write_blob_model

from uw_detector.backends import cores  # which turns telemetry off before ONNX Runtime loads

REPOSITORY = Path(__file__).resolve().parents[1]
# These run several processes that must keep pace, or ask which cores there are.
REAL_TIME = {"node", "video", "installed", "distribution", "test_cores.py"}
REAL_TIME |= {"test_replay.py", "test_replay_launch.py", "test_evaluate_live.py"}
SLOWEST = {"test_replay_scores.py", "test_runs.py", "test_architectures.py", "test_export.py"}


def pytest_collection_modifyitems(items):
    """A slow file that starts last leaves the other worker idle."""
    items.sort(key=lambda item: item.path.name not in SLOWEST)


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """The tests' models must not push the user's out of the cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="module", autouse=True)
def own_core(request):
    """A network's threads spin as they wait for each other, which starves a second worker."""
    worker, cpus = os.environ.get("PYTEST_XDIST_WORKER"), sorted(cores._allowed())
    shares = worker and cpus and not REAL_TIME & set(request.path.relative_to(REPOSITORY).parts)
    with cores.confined_to({cpus[int(worker[2:]) % len(cpus)]} if shares else set()):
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
