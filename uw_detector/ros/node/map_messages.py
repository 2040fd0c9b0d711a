"""The list of animals as `animals`, and as RViz markers. Only those that change cost any work."""

from __future__ import annotations

import struct
from collections.abc import Mapping, Sequence
from itertools import islice
from time import monotonic

from rclpy.node import Node
from rclpy.serialization import serialize_message
from std_msgs.msg import Header
from vision_msgs.msg import Detection3D, Detection3DArray
from visualization_msgs.msg import Marker, MarkerArray

from uw_detector.class_names import find_class
from uw_detector.ros import qos
from uw_detector.ros.node.position_messages import blank_detection, fill_detection, markers_of
from uw_detector.scene.animal import Animal

AT_A_TIME = 250  # animals whose messages are made in one turn of the executor
BYTES_A_SECOND = 2**20  # a long list is sent less often
ENCAPSULATION = 4  # bytes before those from which CDR counts its alignment


class MapPublisher:
    """`prepare` reads the animals, so it needs their lock. `publish` does not."""

    def __init__(self, node: Node, outputs: qos.Outputs, animals: Mapping[int, Animal]) -> None:
        self._clock, self._animals = node.get_clock(), animals
        self._list = outputs.add(Detection3DArray, "animals", qos.LATCHED)
        self._markers = outputs.add(MarkerArray, "markers")
        self.changed = set(animals)
        self._unshown: set[int] = set()
        self._rows: dict[int, tuple[bytes, bytes]] = {}
        self._header = Header()
        self._shapes: list[Marker] = []
        self._listeners, self._is_stale, self._due = 0, True, 0.0
        self._is_due = False

    def prepare(self, frame: str, class_names: Sequence[str]) -> None:
        self._is_stale |= frame != self._header.frame_id
        self._header = Header(stamp=self._clock.now().to_msg(), frame_id=frame)
        before, self._listeners = self._listeners, self._markers.get_subscription_count()
        if self._listeners > before:
            self._unshown = set(self._rows)
        self._is_due = monotonic() >= self._due
        # An animal in view changes with every frame, so its row waits until it is needed.
        is_needed = self._is_due or self._listeners or len(self.changed) >= AT_A_TIME
        for number in _taken(self.changed) if is_needed else ():
            if detection := self._described(number):
                self._rows[number], self._is_stale = _serialised(detection), True
            else:
                self._is_stale |= bool(self._rows.pop(number, None))
            if self._listeners:
                self._unshown.add(number)
        # With no stamp, RViz draws them by the latest transform, however old they are.
        timeless = Header(frame_id=frame)
        for number in _taken(self._unshown):
            detection = self._described(number)
            name = detection.results[0].hypothesis.class_id if detection else ""
            for marker in markers_of(
                timeless, detection or blank_detection(), number, find_class(name, class_names) or 0
            ):
                marker.action = Marker.ADD if detection else Marker.DELETE
                self._shapes.append(marker)

    def publish(self) -> None:
        if self._shapes:
            self._markers.publish(MarkerArray(markers=self._shapes))
            self._shapes = []
        if self._is_stale and self._is_due:
            message = joined(self._header, list(self._rows.values()))
            self._list.publish(message)
            self._is_stale, self._due = False, monotonic() + len(message) / BYTES_A_SECOND

    def _described(self, number: int) -> Detection3D | None:
        if not ((animal := self._animals.get(number)) and (place := animal.place)):
            return None
        detection = blank_detection()
        detection.header, detection.id = self._header, str(number)
        shape = place.centre, place.size, place.axes, place.covariance
        fill_detection(detection, animal.class_name, animal.confidence, *shape)
        return detection


def _taken(numbers: set[int]) -> list[int]:
    taken = list(islice(numbers, AT_A_TIME))
    numbers.difference_update(taken)
    return taken


def _serialised(detection: Detection3D) -> tuple[bytes, bytes]:
    """As a row of an array, starting at a multiple of 8 bytes, and at 4 past one."""
    rows = []
    for filler, start in (("four", 24), ("", 20)):
        array = Detection3DArray(header=Header(frame_id=filler), detections=[detection])
        row, last = serialize_message(array)[ENCAPSULATION + start :], detection.id.encode()
        row = row[: row.rindex(struct.pack("=I", len(last) + 1) + last) + 4 + len(last) + 1]
        rows.append(row + bytes(-len(row) % 4))
    return rows[0], rows[1]


def joined(header: Header, rows: Sequence[tuple[bytes, bytes]]) -> bytes:
    """A serialised Detection3DArray. rclpy would convert every row again, and stall the frames."""
    size = 12 + len(header.frame_id.encode()) + 1
    size += -size % 4
    empty = serialize_message(Detection3DArray(header=header))
    parts, size = [empty[: ENCAPSULATION + size], struct.pack("=I", len(rows))], size + 4
    for row in rows:
        parts.append(row[size % 8 // 4])
        size += len(parts[-1])
    return b"".join(parts)
