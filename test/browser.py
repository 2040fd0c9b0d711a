"""Opens one of our pages in a real browser, as narrow as a phone's."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

# Our pages allow no script, so another page frames one and looks inside.
PROBE = """<!doctype html><meta charset="utf-8"><pre></pre>
<iframe src="PAGE" width="380" onload='
  const page = this.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  const rows = table => [...table.rows].map(row => [...row.cells].map(cell => cell.innerText));
  document.querySelector("pre").textContent = JSON.stringify({
    QUESTIONS
    text: page.body.innerText,
    tables: all("table").map(rows),
    broken: all("img").filter(image => !image.naturalWidth).length,
    outside: all("[src], [href]").map(e => e.getAttribute("src") ?? e.getAttribute("href"))
      .filter(address => !/^(data:|#)/.test(address)),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  })'></iframe>"""
QUIET = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --no-proxy-server --allow-file-access-from-files"
)


def look_at(page, **questions):
    """The page's text and tables, and each question's answer. A question is JavaScript."""
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if not browser:
        pytest.skip("no chromium or google-chrome on PATH")
    probe = page.with_name("probe.html")
    asked = "".join(f"{name}: {script}," for name, script in questions.items())
    probe.write_text(PROBE.replace("PAGE", page.name).replace("QUESTIONS", asked))
    command = [browser, *QUIET.split(), "--host-resolver-rules=MAP * ~NOTFOUND"]
    command += ["--no-sandbox"] if os.geteuid() == 0 else []
    command += [f"--user-data-dir={page.parent}/profile", "--dump-dom", probe.as_uri()]
    dump = subprocess.run(command, capture_output=True, text=True, timeout=180, check=True).stdout
    seen = json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dump, re.DOTALL)[1]))
    assert (seen["broken"], seen["outside"], seen["overflow"]) == (0, [], 0)
    return seen
