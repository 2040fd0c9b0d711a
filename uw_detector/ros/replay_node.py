"""A detector node in a child process, which never outlives its parent."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

from uw_detector.errors import UwDetectorError
from uw_detector.ros.main import main

STOP_SECONDS = 10


@contextmanager
def node_process(namespace: str, parameters: Mapping[str, object]) -> Iterator[Callable[[], None]]:
    """Yields a function that raises, with the node's last words, if the node has ended."""
    values = {name: value for name, value in parameters.items() if value is not None}
    with TemporaryDirectory(prefix="uw_detector-") as folder:
        settings, log = Path(folder, "parameters.yaml"), Path(folder, "log")
        # JSON is YAML in which text is always quoted, and so never taken for a number.
        text = json.dumps({"/**": {"ros__parameters": values}}, default=str, ensure_ascii=False)
        settings.write_text(text, "utf-8")
        command = [sys.executable, "-m", __name__, "--ros-args", "--disable-external-lib-logs"]
        command += ["-r", f"__ns:={namespace}", "-r", "/diagnostics:=diagnostics"]
        command += ["--params-file", str(settings)] if values else []
        with log.open("wb") as output:
            process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                env={**os.environ, "RCUTILS_CONSOLE_OUTPUT_FORMAT": "{message}"},
            )

        def check_alive() -> None:
            if process.poll() is not None:
                lines = log.read_text(errors="replace").strip().splitlines()
                cause = (
                    lines[-1]
                    if lines and process.returncode == 1
                    else f"status {process.returncode}"
                )
                raise UwDetectorError(f"the node stopped: {cause}")

        try:
            yield check_alive
        finally:
            try:
                process.communicate(timeout=STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


def _stop_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # returns when the parent closes the pipe, or dies
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    Thread(target=_stop_with_parent, daemon=True).start()
    raise SystemExit(main())
