"""The ways in which a command is asked to stop: Ctrl-C, systemd or Docker, a closed terminal."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

STOPS = [it for it in signal.Signals if it.name in ("SIGINT", "SIGTERM", "SIGHUP")]


@contextmanager
def handled(on_stop: Callable[[int], None], wanted: bool = True) -> Iterator[None]:
    """A signal that is ignored, as under nohup, stays so."""
    able = wanted and threading.current_thread() is threading.main_thread()
    before = {it: signal.getsignal(it) for it in STOPS if able}
    for number, handler in before.items():
        if handler != signal.SIG_IGN:
            signal.signal(number, lambda received, _: on_stop(received))
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
