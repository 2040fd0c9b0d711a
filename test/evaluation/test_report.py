"""The report, as a real browser shows it."""

import re
from base64 import b64decode

import cv2
import numpy as np
from blob_model import write_blob_model
from browser import look_at

from uw_detector.evaluation.report import FALSE_ALARM, HIT, MISS

MARKUP = '<img src=x onerror="alert(1)">$\\b{$ 海'


def test_the_report_in_a_browser(dive, evaluate, tmp_path):
    other = write_blob_model(tmp_path / "<b>.onnx", ("holothurian", "echinus", "scallop", MARKUP))
    evaluate(dive, "--model", other, "--report", tmp_path / "report.html")
    seen = look_at(
        tmp_path / "report.html",
        charts='all("#model-1 .chart").length',
        worst='all("#model-1 .worst figcaption").map(caption => caption.innerText)',
        cut='all("#comparison .scroll").map(box => box.scrollWidth - box.clientWidth)',
    )
    comparison, classes, confusion, _, _ = seen["tables"]
    assert ["AP50", "0.584", "0.584"] in comparison
    assert classes[1][:4] == ["urchin", "3", "0.663", "0.663"]
    assert confusion == [
        ["", "urchin", "sea cucumber", "starfish (unscored)", "not found"],
        ["urchin", "2", "0", "1", "0"],
        ["sea cucumber", "0", "1", "0", "1"],
        ["no label", "0", "1", "0", ""],
    ]
    assert seen["worst"] == [
        "b.png · found: 1 · missed: 1 · false alarms: 1",
        "c.png · found: 0 · missed: 1 · false alarms: 0",
    ]
    assert re.search(r"p99 [\d.]+ ms", seen["text"])
    assert seen["cut"] == [0]
    assert MARKUP in seen["text"]
    assert "<b>.onnx" in seen["text"]
    assert seen["charts"] == 4


def test_mistakes_are_drawn_where_they_are(dive, evaluate, tmp_path):
    evaluate(dive, "--report", tmp_path / "report.html")
    jpeg = re.search('data:image/jpeg;base64,([^"]+)', (tmp_path / "report.html").read_text())[1]
    picture = cv2.imdecode(np.frombuffer(b64decode(jpeg), np.uint8), cv2.IMREAD_COLOR)
    colours = np.array([HIT, MISS, FALSE_ALARM])
    edges = [picture[56, 64], picture[72, 32], picture[32, 110]]
    assert [np.abs(colours - pixel).sum(axis=1).argmin() for pixel in edges] == [0, 1, 2]
