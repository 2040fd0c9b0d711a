"""Plays frames over DDS to a detector node."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager

from uw_detector.ros.replay.link import DirectLink
from uw_detector.ros.replay.player import Player
from uw_detector.ros.replay.private_link import private_link
from uw_detector.ros.side_node import SideNode
from uw_detector.ros.transport import large_frame_profile

FIND_SECONDS = 15


@contextmanager
def start_node(**parameters: object) -> Iterator[Player]:
    """A player for a new node with these parameters, in another process, unseen by other hosts."""
    with private_link(parameters) as link:
        yield Player(link)


@contextmanager
def connect(image_topic: str) -> Iterator[Player]:
    """A player for the running node that listens to this topic."""
    os.environ.update(profile := large_frame_profile(os.environ))
    try:
        side = SideNode("uw_detector_replay")
    finally:
        for name in profile:
            del os.environ[name]
    with closing(side):
        yield Player(DirectLink(side.node, image_topic, FIND_SECONDS))
