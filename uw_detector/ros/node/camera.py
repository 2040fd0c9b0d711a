"""One camera's way through the node: image in, detections and the rest out."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING, Any

from rclpy.node import Node
from std_msgs.msg import Header
from vision_msgs import msg as vision

from uw_detector.errors import first_line
from uw_detector.imaging.encodings import BitDepth
from uw_detector.messages import detection_array, read_stamp
from uw_detector.ros import qos
from uw_detector.ros.node import own_messages
from uw_detector.ros.node.annotation import Annotator
from uw_detector.ros.node.diagnostics import ERROR, OK, WARN, Health
from uw_detector.ros.node.log import ThrottledLog
from uw_detector.ros.node.scene import Scene, World
from uw_detector.ros.node.sighting import Moment, Sighting, VideoFrame
from uw_detector.ros.node.snapshot import Snapshot
from uw_detector.ros.node.source import ImageSource
from uw_detector.ros.node.statistics import FrameStatistics, FrameTimes
from uw_detector.ros.node.worker import Worker
from uw_detector.video.names import is_stream

if TYPE_CHECKING:
    from uw_detector.ros.node.video import StreamSource

FAULTS = {"bad": "cannot be decoded", "failed": "failed in the detector"}


class Camera:
    """`_process` runs on the worker, `_receive` also on a decoder, and the rest on the executor."""

    def __init__(
        self,
        node: Node,
        log: ThrottledLog,
        name: str,
        outputs: qos.Outputs,
        world: World,
        current: Callable[[], Snapshot],
    ) -> None:
        self._clock, self._log, self._current = node.get_clock(), log, current
        self._worker: Worker | None = None
        self.name = name or "camera"
        self.source: ImageSource | StreamSource
        settings = current().settings
        if is_stream(topic := settings.camera_topics()[name]):
            from uw_detector.ros.node import video

            self.source = video.StreamSource(node, outputs, settings, name, self._receive)
        else:
            self.source = ImageSource(node, topic, self._receive)
        self.statistics = FrameStatistics()
        self.shape: tuple[int, ...] | None = None  # of the last frame, as decoded
        self._detections = outputs.add(vision.Detection2DArray, "detections")
        self._statistics = own_messages.Statistics and outputs.add(
            own_messages.Statistics, "statistics"
        )
        self._annotator = Annotator(outputs)
        self.scene = Scene(node, log, name, outputs, world)
        self._parts: list[vision.Detection2D] = []
        self._depth = BitDepth()
        self._frame_id = ""
        self._faults: dict[str, str] = {}
        self._last_arrival = self._last_admission = 0.0

    def open(self, worker: Worker) -> None:
        self._worker, self._last_arrival = worker, monotonic()
        self.follow()

    def follow(self) -> None:
        settings = self._current().settings
        self.source.follow(settings)
        self.scene.follow(settings, self.source.topic)

    def close(self) -> None:
        self._worker = None
        self.source.close()
        self.scene.close()

    def health(self) -> Health:
        if monotonic() - self._last_arrival > self._current().settings.camera_timeout:
            text = f"No frames: {self.source.explain_silence()}"
            self._log.warning(f"{self.name} silent", text)
            return Health(ERROR, text)
        working = self.statistics.recent("processed")
        for outcome, text in list(self._faults.items()):
            if self.statistics.recent(outcome):
                return Health(WARN if working else ERROR, text)
        if problem := self.scene.problem():
            return Health(WARN, problem)
        return Health(OK, "Detecting" if working else "Waiting for a frame")

    def publish_statistics(self, values: dict[str, float]) -> None:
        if self._statistics:
            header = Header(stamp=self._clock.now().to_msg(), frame_id=self._frame_id)
            topic = self.source.name
            self._statistics.publish(
                own_messages.Statistics(header=header, image_topic=topic, **values)
            )

    def _receive(self, message: Any) -> None:
        arrival = self._last_arrival = monotonic()
        self._frame_id = message.header.frame_id
        self.statistics.count("received")
        if isinstance(message, VideoFrame) and message.fault:
            self._skip("bad", message.fault)  # now, so that it takes no good frame's turn
            return
        worker = self._worker
        job = partial(self._process, message, arrival)
        if not (worker and self._admit(arrival)) or worker.offer(self, partial(job, worker)):
            self.statistics.count("dropped")

    def _admit(self, now: float) -> bool:
        """Applies max_rate on arrival, since a frame that was held back would be stale."""
        rate = self._current().settings.max_rate
        period = 1 / rate if rate else 0
        if now < self._last_admission + period:
            return False
        # Keeping to a schedule, with some slack, stops the camera's jitter from costing frames.
        self._last_admission = max(self._last_admission + period, now - period / 2)
        return True

    def _process(self, message: Any, arrival: float, worker: Worker) -> None:
        start = monotonic()
        try:
            snapshot = self._current()
            picture = snapshot.decode(message, self._depth)
        except Exception as error:
            self._skip("bad", first_line(error))
            return
        self.shape = picture.image.shape
        decoded, header, names = monotonic(), message.header, snapshot.detector.class_names
        try:
            found, stages = snapshot.detect(picture, isinstance(message, VideoFrame))
            if worker.stopped:  # perhaps long ago, while the backend hung
                self.statistics.count("dropped")
                return
            moment, size = Moment(read_stamp(header), arrival), (picture.width, picture.height)
            seen = Sighting(header, moment, size, found, names, snapshot.settings)
            detected = monotonic()
            seen = self.scene.track(seen, picture.image)
            self._detections.publish(
                detection_array(vision, header, seen.found, names, seen.ids, self._parts)
            )
        except Exception as error:
            self._skip("failed", first_line(error))
            return
        end = monotonic()
        times = FrameTimes(start - arrival, decoded - start, *stages, end - detected, end - arrival)
        self.statistics.count("processed", times)
        try:
            self.scene.locate(seen)
            self.source.share(message, seen.settings)
            self._annotator.publish(message, picture, seen)
        except Exception as error:
            self._log.warning("annotation", f"Cannot finish a frame: {first_line(error)}")

    def _skip(self, outcome: str, cause: str) -> None:
        text = f"A frame from {self.source.name} {FAULTS[outcome]}: {cause}"
        self._faults[outcome] = text
        self.statistics.count(outcome)
        self._log.warning(f"{self.name} {outcome}", text)
