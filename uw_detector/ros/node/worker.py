"""The one thread that runs the model: each camera's newest frame, in fair turns."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from time import monotonic, sleep

# A job counts as stuck after this many seconds, or this many times the last job's length.
STUCK_SECONDS, STUCK_FACTOR = 1.5, 3
STOP_SECONDS = 3.0
HEAD_START_SECONDS = 0.0005
DEATH_SHOWN_SECONDS = 5.0


class Worker:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        # A replaced job keeps its key's place, so the order of this dict is the order of turns.
        self._waiting: dict[Hashable, Callable[[], None]] = {}
        self.stopped = False
        self._busy_since: float | None = None
        self._last_duration = 0.0
        self._death_shown_until = 0.0
        self._start()

    def offer(self, owner: Hashable, job: Callable[[], None]) -> bool:
        """Queues `job` in place of the owner's waiting one. True if there was one."""
        with self._changed:
            replaced = owner in self._waiting
            self._waiting[owner] = job
            self._changed.notify()
        if self._busy_since is None:
            sleep(HEAD_START_SECONDS)  # or the executor keeps the GIL for its own bookkeeping
        return replaced

    def stop(self) -> list[Hashable]:
        """Does not wait for the current job. Returns the owners whose jobs never ran."""
        with self._changed:
            self.stopped = True
            self._changed.notify()
        return list(self._waiting)

    def join(self) -> None:
        self._thread.join(STOP_SECONDS)

    def check(self) -> str | None:
        """What is wrong, if anything. Replaces a thread that has died."""
        now, busy_since = monotonic(), self._busy_since
        if not self._thread.is_alive():
            self._death_shown_until = now + DEATH_SHOWN_SECONDS
            self._start()
        if now < self._death_shown_until:
            return "the worker died and was restarted"
        if busy_since and now - busy_since > max(STUCK_SECONDS, STUCK_FACTOR * self._last_duration):
            return f"the worker has been stuck on one frame for {now - busy_since:.0f} s"
        return None

    def _start(self) -> None:
        self._busy_since = None
        self._thread = threading.Thread(target=self._run, name="worker", daemon=True)
        self._thread.start()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self.stopped)
                if self.stopped:
                    return
                job = self._waiting.pop(next(iter(self._waiting)))
            start = self._busy_since = monotonic()
            job()
            del job  # which holds a frame, and perhaps a model that has been replaced
            self._last_duration, self._busy_since = monotonic() - start, None
