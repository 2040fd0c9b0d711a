import json

import pytest
from labelled_sets import coco, write_duo

from uw_detector.cli import main

# The second frame has a miss and a false alarm, and the third a starfish labelled as an urchin.
SEEN = {
    "a": [("echinus", 0, 0), ("holothurian", 64, 32)],
    "b": [("echinus", 32, 32), ("holothurian", 96, 0)],
    "c": [("starfish", 0, 64)],
    "d": [],
}
LABELLED = {
    "a": [("urchin", 0, 0), ("sea cucumber", 64, 32)],
    "b": [("urchin", 32, 32), ("sea cucumber", 0, 48)],
    "c": [("urchin", 0, 64)],
    "d": [],
}


@pytest.fixture
def dive(tmp_path):
    content = coco(LABELLED, ("urchin", "sea cucumber"))
    return write_duo(tmp_path / "dive", scenes=SEEN, content=content)


@pytest.fixture
def evaluate(tmp_path, blob_model):
    """Runs the command with the blob model, and returns its JSON."""

    def run(source, *options, status=0):
        output = tmp_path / "scores.json"
        output.unlink(missing_ok=True)
        words = [source, "--model", blob_model, "--json", output, "--input-size", 128, *options]
        assert main(["evaluate", *map(str, words), "--threads=1", "--backend=onnx"]) == status
        return json.loads(output.read_text()) if output.exists() else None

    return run
