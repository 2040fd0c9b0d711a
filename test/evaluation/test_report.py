"""The report, as a real browser shows it."""

import html
import json
import os
import re
import shutil
import subprocess
from base64 import b64decode

import cv2
import numpy as np
import pytest
from blob_model import write_blob_model

from uw_detector.evaluation.report import FALSE_ALARM, HIT, MISS

MARKUP = '<img src=x onerror="alert(1)">$\\b{$ 海'
# The report allows no script, so a page of ours frames it and looks inside.
PROBE = """<!doctype html><meta charset="utf-8"><pre></pre>
<iframe src="report.html" width="380" onload='
  const page = this.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  const rows = table => [...table.rows].map(row => [...row.cells].map(cell => cell.innerText));
  document.querySelector("pre").textContent = JSON.stringify({
    text: page.body.innerText,
    tables: all("table").map(rows),
    charts: all("#model-1 .chart").length,
    worst: all("#model-1 .worst figcaption").map(caption => caption.innerText),
    broken: all("img").filter(image => !image.naturalWidth).length,
    outside: all("[src], [href]").map(e => e.getAttribute("src") ?? e.getAttribute("href"))
      .filter(address => !/^(data:|#)/.test(address)),
    cut: all("#comparison .scroll").map(box => box.scrollWidth - box.clientWidth),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  })'></iframe>"""
QUIET_BROWSER = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --no-proxy-server --allow-file-access-from-files"
)


def look_at_report(browser, folder):
    (folder / "probe.html").write_text(PROBE)
    command = [browser, *QUIET_BROWSER.split(), "--host-resolver-rules=MAP * ~NOTFOUND"]
    command += ["--no-sandbox"] if os.geteuid() == 0 else []
    command += [f"--user-data-dir={folder}/profile", "--dump-dom", (folder / "probe.html").as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, timeout=180, check=True).stdout
    return json.loads(html.unescape(re.search("<pre>(.*?)</pre>", page, re.DOTALL)[1]))


def test_the_report_in_a_browser(dive, evaluate, tmp_path):
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if not browser:
        pytest.skip("no chromium or google-chrome on PATH")
    other = write_blob_model(tmp_path / "<b>.onnx", ("holothurian", "echinus", "scallop", MARKUP))
    evaluate(dive, "--model", other, "--report", tmp_path / "report.html")
    seen = look_at_report(browser, tmp_path)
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
    assert (seen["charts"], seen["broken"], seen["outside"], seen["overflow"]) == (4, 0, [], 0)


def test_mistakes_are_drawn_where_they_are(dive, evaluate, tmp_path):
    evaluate(dive, "--report", tmp_path / "report.html")
    jpeg = re.search('data:image/jpeg;base64,([^"]+)', (tmp_path / "report.html").read_text())[1]
    picture = cv2.imdecode(np.frombuffer(b64decode(jpeg), np.uint8), cv2.IMREAD_COLOR)
    colours = np.array([HIT, MISS, FALSE_ALARM])
    edges = [picture[56, 64], picture[72, 32], picture[32, 110]]
    assert [np.abs(colours - pixel).sum(axis=1).argmin() for pixel in edges] == [0, 1, 2]
