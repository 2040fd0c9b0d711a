"""One image topic of a bag as a recording, with its ground truth if the bag has any."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice, pairwise
from pathlib import Path
from statistics import median

import numpy as np

from uw_detector.errors import UwDetectorError
from uw_detector.imaging.compressed import NOT_IMAGE_FILES
from uw_detector.imaging.encodings import BitDepth
from uw_detector.messages import (
    NANOSECONDS,
    PACKET_TYPES,
    packet_format,
    read_detections,
    read_picture,
    read_stamp,
)
from uw_detector.recordings.bag import Bag, stamp_of
from uw_detector.recordings.bag_types import COMPRESSED_IMAGE, IMAGE, STRING
from uw_detector.recordings.ground_truth import INFO_TOPIC, TRUTH_TOPIC, FrameInfo
from uw_detector.recordings.recording import DEFAULT_FPS, Frame, Recording, Stored, frame_name
from uw_detector.recordings.storage import Record, Topic

FRAMES_TIMED = 30


class BagRecording(Recording):
    def __init__(self, path: Path, topic: str | None = None) -> None:
        super().__init__(path)
        self.bag = Bag(path)
        self.topic = _choose_topic(self.bag, topic)
        self.length = self.topic.messages
        self.about: FrameInfo | None = None
        self.video = self._is_video()
        if INFO_TOPIC in self.bag.topics and self.bag.topics[INFO_TOPIC].type == STRING:
            for first in islice(self.bag.records([INFO_TOPIC]), 1):
                self.about = self._info(first)
                self.class_names = tuple(self.about.class_names)

    @cached_property
    def fps(self) -> float:
        records = islice(self.bag.records([self.topic.name]), FRAMES_TIMED)
        gaps = [b - a for a, b in pairwise(record.time for record in records) if b > a]
        return NANOSECONDS / median(gaps) if gaps else DEFAULT_FPS

    def _stored(self) -> Iterator[Stored]:
        if self.video:
            from uw_detector.recordings.video import packet_frames

            yield from packet_frames(self.bag, self.topic.name)
            self.cut = self.bag.cut
            return
        depth, index = BitDepth(), 0
        labels: dict[str, Record] = {}  # recorded just before their image
        label_topics = (INFO_TOPIC, TRUTH_TOPIC) if self.class_names else ()
        for record in self.bag.records([self.topic.name, *label_topics]):
            if record.topic != self.topic.name:
                labels[record.topic] = record
                continue
            name = frame_name(index)
            yield Stored(name, partial(self._decode, record, name, depth, labels))
            index += 1
        self.cut = self.bag.cut

    def _is_video(self) -> bool:
        if self.topic.type == COMPRESSED_IMAGE:
            for record in self.bag.records([self.topic.name]):
                with suppress(UwDetectorError):
                    return packet_format(self.bag.decode(record)) is not None
        return self.topic.type in PACKET_TYPES

    def _decode(
        self, record: Record, name: str, depth: BitDepth, labels: dict[str, Record]
    ) -> Frame:
        message = self.bag.decode(record)
        image, frame_id = read_picture(message, depth).image, message.header.frame_id
        frame = Frame(image, name, stamp_of(message, record), frame_id=frame_id)
        return self._labelled(frame, labels) if self.class_names else frame

    def _info(self, record: Record) -> FrameInfo:
        return FrameInfo.from_json(self.bag.decode(record).data)

    def _labelled(self, frame: Frame, labels: dict[str, Record]) -> Frame:
        if INFO_TOPIC in labels and TRUTH_TOPIC in labels:
            info, boxes = self._info(labels[INFO_TOPIC]), self.bag.decode(labels[TRUTH_TOPIC])
            if frame.stamp == info.stamp == read_stamp(boxes.header):
                areas = None if info.areas is None else np.array(info.areas, np.float32)
                truth = read_detections(boxes, self.class_names)
                return replace(frame, name=info.name, truth=truth, areas=areas)
        raise UwDetectorError("its ground truth is missing")


def _choose_topic(bag: Bag, name: str | None) -> Topic:
    topics = [
        topic
        for topic in bag.topics.values()
        if topic.type in (IMAGE, COMPRESSED_IMAGE, *PACKET_TYPES)
        and not topic.name.endswith(NOT_IMAGE_FILES)
    ]
    if not topics:
        others = ", ".join(bag.topics) or "no message that can be read"
        raise UwDetectorError(f"{bag.path} has no images or video: it holds {others}")
    chosen = [topic for topic in topics if not name or topic.name.strip("/") == name.strip("/")]
    if len(chosen) == 1:
        return chosen[0]
    listing = ", ".join(f"{topic.name} ({topic.messages})" for topic in sorted(topics))
    problem = f"no images on {name}" if name else "several image topics"
    raise UwDetectorError(f"{bag.path} has {problem}; choose one with --topic: {listing}")
