"""Key frames of the seabed that a camera has passed, each with the tracks that lay in it.

They are linked to their neighbours and share no coordinates, so no drift builds up: a camera that
comes back, on its old path or beside it, is matched with what it saw there.
"""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from uw_detector.scene.motion import View, motion_between, moved_boxes, shared
from uw_detector.support.arrays import Array

KEY_FRAMES = 2000  # of about 20 KB each
NEAR, IN_SIGHT = 0.7, 0.2  # shares of a frame that a key frame shows too
TRIED = 3  # key frames at a time
LOST_KEPT = 2
MAX_SURPRISE = 0.35  # between the overlap that the links foretell, and the one that is found


@dataclass(eq=False)
class KeyFrame:
    view: View
    tracks: Array  # with boxes in its own pixels
    links: dict[KeyFrame, Array] = field(default_factory=dict)  # from their pixels to its own

    def store(self, tracks: Array, to_now: Array) -> None:
        tracks = carried(tracks, np.linalg.inv(to_now))
        boxes = tracks["box"]
        self.tracks = tracks[((boxes[:, 2:] > 0) & (boxes[:, :2] < self.view.size)).all(axis=1)]


class Atlas:
    def __init__(self) -> None:
        self._frames: deque[KeyFrame] = deque()
        self._anchor: KeyFrame | None = None
        self._to_now = np.eye(3)  # from the anchor's pixels
        self._lost: deque[KeyFrame] = deque(maxlen=LOST_KEPT)  # the last views before a break

    def follow(self, motion: Array, view: View) -> list[tuple[KeyFrame, Array]] | None:
        """Once the camera has left its anchor: the key frames in sight, and their motions."""
        self._to_now = motion @ self._to_now
        anchor = self._anchor
        if anchor is None:
            return []
        if shared(anchor.view.size, self._to_now, view.size) >= NEAR:
            return None
        guesses: dict[KeyFrame, Array] = {}
        for near, first in anchor.links.items():
            guesses |= {far: self._to_now @ first @ second for far, second in near.links.items()}
        guesses |= {near: self._to_now @ first for near, first in anchor.links.items()}
        guesses.pop(anchor, None)
        shares = {it: shared(it.view.size, guess, view.size) for it, guess in guesses.items()}
        found = [(anchor, self._to_now)]
        for frame in sorted(shares, key=shares.__getitem__, reverse=True)[:TRIED]:
            if shares[frame] >= IN_SIGHT:
                exact = motion_between(frame.view, view, guesses[frame])
                if exact is not None:
                    share = shared(frame.view.size, exact, view.size)
                    found += [(frame, exact)] if abs(share - shares[frame]) < MAX_SURPRISE else []
        return found

    def is_anchor(self, frame: KeyFrame) -> bool:
        return frame is self._anchor

    def settle(self, view: View, tracks: Array, in_sight: list[tuple[KeyFrame, Array]]) -> None:
        """Brings those key frames up to date, and anchors to the nearest, or to a new one."""
        for frame, to_now in in_sight:
            frame.store(tracks, to_now)
        shares = [shared(frame.view.size, to_now, view.size) for frame, to_now in in_sight]
        if max(shares, default=0) >= NEAR:
            self._anchor, self._to_now = in_sight[int(np.argmax(shares))]
        else:
            self._anchor, self._to_now = self._add(view, tracks), np.eye(3)
        to_anchor = np.linalg.inv(self._to_now)
        for frame, to_now in in_sight:
            if frame is not self._anchor:
                self._anchor.links[frame] = to_anchor @ to_now
                frame.links[self._anchor] = np.linalg.inv(to_now) @ self._to_now

    def lose(self, view: View, tracks: Array) -> None:
        """`view` is the last that could be followed."""
        if self._anchor:
            self.settle(view, tracks, [(self._anchor, self._to_now)])
            frame = self._add(view, tracks)
            frame.links[self._anchor] = self._to_now
            self._lost.append(frame)
            self._anchor = None

    def find_again(self, view: View) -> list[tuple[KeyFrame, Array]]:
        for frame in reversed(self._lost):
            if (motion := motion_between(frame.view, view)) is not None:
                self._lost.remove(frame)
                return [(frame, motion)]
        return []

    def _add(self, view: View, tracks: Array) -> KeyFrame:
        frame = KeyFrame(view._replace(spectrum=None), tracks)
        frame.store(tracks, np.eye(3))
        self._frames.append(frame)
        if len(self._frames) > KEY_FRAMES:
            oldest = self._frames.popleft()
            for other in oldest.links:
                other.links.pop(oldest, None)
            oldest.links.clear()
        return frame


def carried(tracks: Array, motion: Array) -> Array:
    """A copy of the tracks, after that motion."""
    tracks = tracks.copy()
    tracks["box"] = moved_boxes(tracks["box"], motion)
    return tracks
