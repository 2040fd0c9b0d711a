import shutil
import subprocess
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def repository():
    return REPOSITORY


@pytest.fixture(scope="session")
def clone(blob_model):
    """Copies the project to a folder, with one small model, `blobs`, for the shipped ones."""

    def copy_to(folder):
        made = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info")

        def ignore(parent, names):
            outputs = {"build", "dist", "install", "log", "models", "runs"}
            return made(parent, names) | (outputs if Path(parent) == REPOSITORY else set())

        shutil.copytree(REPOSITORY, folder, symlinks=True, ignore=ignore)
        (folder / "models").mkdir()
        shutil.copy(blob_model, folder / "models" / "blobs.onnx")
        return folder

    return copy_to


@pytest.fixture(scope="session")
def run():
    """Runs a command that must pass, and returns all that it printed."""

    def output_of(*command, **options):
        done = subprocess.run(
            list(map(str, command)),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
            **options,
        )
        assert done.returncode == 0, done.stdout
        return done.stdout

    return output_of
