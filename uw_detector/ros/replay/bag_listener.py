"""The listener of replay.launch.py: scores what the node finds while `ros2 bag play` runs."""

from __future__ import annotations

import signal
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from queue import Empty
from time import monotonic

from std_msgs.msg import String

from uw_detector.errors import UwDetectorError
from uw_detector.evaluation.footage import Footage
from uw_detector.evaluation.runs import score_replies
from uw_detector.evaluation.summary import to_text
from uw_detector.evaluation.tally import Tally
from uw_detector.recordings import open_recording
from uw_detector.recordings.ground_truth import FrameInfo
from uw_detector.ros.replay.link import EVERY_MESSAGE, START_SECONDS, Answer, DirectLink
from uw_detector.ros.replay.player import Reply
from uw_detector.ros.side_node import SideNode

LAST_RESULT_SECONDS = 2


def main(bag: str, bag_topic: str, image_topic: str, info_topic: str) -> None:
    """The first output says that the node is ready. SIGUSR1 says that the bag has ended."""
    recording = open_recording(bag, bag_topic)
    ended: list[int] = []
    signal.signal(signal.SIGUSR1, lambda number, _: ended.append(number))
    played: dict[int, float] = {}
    answers: dict[int, Answer] = {}

    def note_played(message: String) -> None:
        played[FrameInfo.from_json(message.data).stamp] = monotonic()

    with closing(SideNode("uw_detector_replay")) as side:
        # Each frame's info is played together with its image, and is far lighter to receive.
        side.node.create_subscription(String, info_topic, note_played, EVERY_MESSAGE)
        link, count = DirectLink(side.node, image_topic, START_SECONDS, sends=False), 0
        print(f"Playing {bag} to {link.setup}", flush=True)
        while True:
            last_chance = bool(ended)
            try:
                answer = link.next_answer(LAST_RESULT_SECONDS if last_chance else 0.1)
            except Empty:
                if last_chance:
                    break
                continue
            count += 1
            if recording.class_names:
                answers[answer.stamp] = answer
    print(f"The node answered {count} of {recording.length} frames")
    if not count:
        raise UwDetectorError("no frame reached the node")
    if recording.class_names:
        _score(Footage(Path(bag), topic=bag_topic), link, played, answers)


def _score(
    footage: Footage, link: DirectLink, played: dict[int, float], answers: dict[int, Answer]
) -> None:
    def replies() -> Iterator[Reply]:
        for frame in footage.frames("Scoring"):
            if (answer := answers.get(frame.stamp)) and frame.stamp in played:
                yield Reply(frame, answer.found, answer.arrival - played[frame.stamp])
            else:
                yield Reply(frame)

    tally = Tally("the node", link.class_names, footage.recording.class_names, link.threshold)
    print(to_text(footage, [score_replies(tally, replies(), link.setup, lambda _, it: it)]))


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except KeyboardInterrupt:
        pass
    except UwDetectorError as error:
        sys.exit(str(error))
