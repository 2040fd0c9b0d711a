import json

import pytest
from labelled_sets import write_duo

from uw_detector.cli import main

FRAMES = 40


def test_the_node_gives_the_offline_score_and_drops_count_as_misses(ros, blob_model, tmp_path):
    scenes = {str(index): [("echinus", 32 * (index % 4), 32)] for index in range(FRAMES)}
    bag = tmp_path / "bag"
    assert (
        main(["make-bag", str(write_duo(tmp_path / "set", scenes=scenes)), "--out", str(bag)]) == 0
    )

    def evaluate(name, *options):
        words = [bag, "--model", blob_model, "--input-size", 128, "--json", tmp_path / name]
        assert main(["evaluate", *map(str, words), "--backend=onnx", *options]) == 0
        return json.loads((tmp_path / name).read_text())["models"][0]

    offline = evaluate("offline.json")
    live = evaluate("live.json", "--live", "--rate", "1000", "--report", str(tmp_path / "a.html"))
    real_time = live.pop("real_time")
    assert live.pop("setup") == offline.pop("setup") + ", through the node"
    assert live == offline
    assert offline["ap"] == 1
    assert real_time["recall"] == pytest.approx(1 - real_time["dropped"] / FRAMES)
    assert 0 < real_time["latency_ms"]["p50"] <= real_time["latency_ms"]["p99"]
    assert f"dropped {real_time['dropped']} of {FRAMES}" in (tmp_path / "a.html").read_text()
