import os
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def data():
    """The data folder. A test that asks for it is skipped where there is none."""
    folder = Path(os.environ.get("UW_DETECTOR_DATA", REPOSITORY.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no data folder at {folder}: set UW_DETECTOR_DATA")
    return folder.resolve()
