"""A link to a node of our own, which other hosts cannot see.

A process keeps its first middleware and its first Fast DDS profile for life. So that the caller's
stay its own, the frames are published from another process too.
"""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import TemporaryDirectory
from threading import Thread
from time import monotonic
from uuid import uuid4

from uw_detector.errors import UwDetectorError
from uw_detector.ros.replay import packets
from uw_detector.ros.replay.link import POLL_SECONDS, START_SECONDS, Link
from uw_detector.ros.transport import private_environment

STOP_SECONDS = 10
PIPE_BYTES = 2**20


@contextmanager
def private_link(parameters: Mapping[str, object]) -> Iterator[Link]:
    values = {name: value for name, value in parameters.items() if value is not None}
    namespace = f"/replay_{uuid4().hex[:12]}"
    with TemporaryDirectory(prefix="uw_detector-") as folder, ExitStack() as stack:
        settings = Path(folder, "parameters.yaml")
        # JSON is YAML in which text is always quoted, and so never taken for a number.
        text = json.dumps({"/**": {"ros__parameters": values}}, default=str, ensure_ascii=False)
        settings.write_text(text, "utf-8")
        options = ["--ros-args", "--disable-external-lib-logs", "-r", f"__ns:={namespace}"]
        options += ["-r", "/diagnostics:=diagnostics"]
        options += ["--params-file", str(settings)] if values else []
        stack.callback((node := _Child(Path(folder), "node", *options)).stop)
        stack.callback((camera := _Child(Path(folder), "camera", f"{namespace}/image")).stop)
        yield _PrivateLink(node, camera, f"{namespace}/image")


class _Child:
    def __init__(self, folder: Path, role: str, *arguments: str) -> None:
        self._role, self._log = role, folder / role
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-m", f"{__package__}.child", role, *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE if role == "camera" else log,
                stderr=log,
                pipesize=PIPE_BYTES,
                start_new_session=True,  # Ctrl-C is for the caller to answer
                env=private_environment() | {"RCUTILS_CONSOLE_OUTPUT_FORMAT": "{message}"},
            )
        assert self._process.stdin is not None
        self.input, self.output = self._process.stdin, self._process.stdout

    def check_alive(self) -> None:
        if (status := self._process.poll()) is not None:
            lines = self._log.read_text(errors="replace").strip().splitlines()
            cause = lines[-1] if lines and status == 1 else f"status {status}"
            raise UwDetectorError(f"the {self._role} stopped: {cause}")

    def stop(self) -> None:
        with suppress(BrokenPipeError):
            self.input.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(STOP_SECONDS)
        self._process.kill()
        self._process.wait()


class _PrivateLink(Link):
    def __init__(self, node: _Child, camera: _Child, image_topic: str) -> None:
        super().__init__()
        self._node, self._camera, self.image_topic = node, camera, image_topic
        self._replies: SimpleQueue[tuple[bytes, float]] = SimpleQueue()
        Thread(target=self._read, daemon=True).start()
        class_names, self.setup = json.loads(self._reply()[0])
        self.class_names = tuple(class_names)

    def send(self, image: bytes) -> float:
        with suppress(BrokenPipeError):  # waiting for the reply finds the cause
            packets.write(self._camera.input, packets.IMAGE, data=image)
        return self._reply()[1]

    def check_alive(self) -> None:
        self._node.check_alive()
        self._camera.check_alive()

    def _reply(self) -> tuple[bytes, float]:
        deadline = monotonic() + START_SECONDS
        while monotonic() < deadline:
            with suppress(Empty):
                return self._replies.get(timeout=POLL_SECONDS)
            self.check_alive()
        raise UwDetectorError(f"the node has not started in {START_SECONDS} s")

    def _read(self) -> None:
        assert self._camera.output is not None
        with self._camera.output as output:
            while packet := packets.read(output):
                kind, time, data = packet
                (self.received if kind == packets.RESULT else self._replies).put((data, time))
