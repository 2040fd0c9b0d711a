"""A dive as a list of animals, each once."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import cv2
import numpy as np
import shapely
from scipy.spatial import KDTree

from uw_detector import options
from uw_detector.detections import Detections
from uw_detector.errors import UwDetectorError
from uw_detector.recordings import Frame
from uw_detector.scene.census import Census, Evidence
from uw_detector.scene.position import are_round, place_by_range
from uw_detector.scene.tracking import Tracker
from uw_detector.support.arrays import Array, Image
from uw_detector.survey.geography import Geography
from uw_detector.survey.navigation import Navigation
from uw_detector.survey.seabed import Mounting, Seabed, Viewpoint

THUMBNAIL, CONTEXT = 112, 1.4  # its side in pixels, and in sides of the box
EDGE = 0.005  # of the frame: a box this near the border may be cut off by it
MEASUREMENTS_KEPT = 100
UNLINKED_CAUTION, UNLINKED_LIMIT = 0.1, 0.8  # shares of the frames with detections


@dataclass
class Individual:
    """One track. `frame`, `stamp`, `elapsed` and `thumbnail` are of its best sighting."""

    first: int  # as `elapsed`
    last: int = 0
    evidence: Evidence = field(default_factory=Evidence)
    quality: float = -1.0
    frame: str = ""
    stamp: int = 0
    elapsed: int = 0  # nanoseconds into the recording, which never run back
    thumbnail: bytes = b""  # a JPEG
    size: Array | None = None  # width and length, in metres
    place: Array | None = None  # x and y
    exact: bool = False  # `place` is the animal's own, not the vehicle's
    fix: Array | None = None  # longitude and latitude
    measurements: list[Array] = field(default_factory=list)  # x, y, width, length


@dataclass(frozen=True)
class Survey:
    class_names: Sequence[str]
    individuals: list[Individual]  # in the order of first sighting
    frames: int
    duration: int
    route: Array  # N x 2; empty with no odometry
    seen: shapely.Geometry | None
    in_area: Counter[str]  # the animals inside `seen`
    remarks: list[str]
    cautions: list[str]

    @property
    def counts(self) -> Counter[str]:
        return Counter(it.evidence.class_name for it in self.individuals)


class Surveyor:
    def __init__(
        self,
        class_names: Sequence[str],
        navigation: Navigation | None = None,
        mounting: Mounting | None = None,
        min_sightings: int = options.MIN_SIGHTINGS,
        revisit_distance: float = options.REVISIT_DISTANCE,
    ) -> None:
        self._class_names, self._revisit_distance = class_names, revisit_distance
        self._navigation = navigation or Navigation()
        self._seabed = Seabed(self._navigation, mounting or Mounting())
        self._tracker, self._census = Tracker(), Census(min_sightings)
        self._open: dict[int, Individual] = {}
        self._animals: list[Individual] = []
        self._route: list[Array] = []
        self._frames: Counter[str] = Counter()
        self._stamp = self._elapsed = 0

    def add(self, frame: Frame, found: Detections) -> None:
        if self._frames["all"]:
            self._elapsed += max(frame.stamp - self._stamp, 0)
        self._stamp = frame.stamp
        tracked = self._tracker.update(frame.image, found, frame.stamp)
        pose = self._navigation.pose(frame.stamp)
        size = frame.image.shape[1], frame.image.shape[0]
        view = self._seabed.add(frame.stamp, size, pose, tracked.motion)
        self._frames.update(all=1, placed=int(view is not None))
        if len(found):
            self._frames.update(occupied=1, unlinked=int(tracked.motion is None))
        self._route += [pose.position] if pose else []
        self._note(frame, tracked.found, tracked.ids.tolist(), view)
        self._close(self._census.add(tracked, self._class_names))
        for track in tracked.ended.tolist():
            del self._open[track]

    def finish(self) -> Survey:
        cautions = self._check_frames()
        self._close(self._census.still_tracked())
        animals = _without_revisits(self._animals, self._revisit_distance)
        seen = self._seabed.seen() if self._frames["placed"] else shapely.Polygon()
        shapely.prepare(seen)
        inside = [it for it in animals if it.exact and seen.contains(shapely.Point(it.place))]
        remarks = []
        if self._seabed.lacking:
            remarks.append(f"Sizes and densities need {' and '.join(self._seabed.lacking)}.")
        elif not self._navigation.odometry:
            remarks.append("With no odometry, the area comes from the motion in the pictures.")
            for animal in animals:
                animal.place, animal.exact = None, False
        if again := len(self._animals) - len(animals):
            remarks.append(f"Found again at the same place, and counted once: {again}.")
        geography = Geography(self._navigation)
        for animal in animals:
            if not animal.exact and (pose := self._navigation.pose(animal.stamp)):
                animal.place = pose.position
            animal.fix = geography.locate(animal.stamp, animal.place)
        if geography.heading_assumed:
            cautions.append("The fixes give no heading, so odometry's x is taken to point east.")
        return Survey(
            self._class_names,
            animals,
            self._frames["all"],
            self._elapsed,
            np.reshape(self._route, (-1, 2)),
            seen if seen.area else None,
            Counter(it.evidence.class_name for it in inside),
            remarks,
            cautions,
        )

    def _note(
        self, frame: Frame, found: Detections, ids: list[int], view: Viewpoint | None
    ) -> None:
        shares = found.boxes / (frame.image.shape[1::-1] * 2)
        whole = np.abs(shares - 0.5).max(axis=1) < 0.5 - EDGE
        measured = np.full((len(found), 4), np.nan)
        if view:
            rounded = are_round(found, self._class_names)
            placed = place_by_range(found.boxes, view.lens, view.height, view.down, rounded=rounded)
            measured = np.hstack([view.to_world(placed.centres), placed.sizes])
            measured[~whole, 2:] = np.nan
        for row, track in enumerate(ids):
            animal = self._open.setdefault(track, Individual(self._elapsed))
            animal.last = self._elapsed
            if np.isfinite(measured[row, 0]):
                if len(animal.measurements) == MEASUREMENTS_KEPT:
                    del animal.measurements[::2]
                animal.measurements.append(measured[row].copy())
            if (quality := float(found.scores[row]) + whole[row]) > animal.quality:
                animal.quality, animal.elapsed = quality, self._elapsed
                animal.frame, animal.stamp = frame.name, frame.stamp
                animal.thumbnail = _thumbnail(frame.image, found.boxes[row])

    def _close(self, animals: dict[int, Evidence]) -> None:
        for track, evidence in animals.items():
            animal = self._open[track]
            rows = np.reshape(animal.measurements, (-1, 4))
            animal.evidence, animal.measurements = evidence, []
            if len(whole := rows[np.isfinite(rows[:, 2])]):
                rows, animal.size = whole, np.median(whole[:, 2:], axis=0)
            if len(rows):
                animal.place, animal.exact = np.median(rows[:, :2], axis=0), True
            self._animals.append(animal)

    def _check_frames(self) -> list[str]:
        frames, cautions = self._frames, []
        unlinked = frames["unlinked"] / max(frames["occupied"], 1)
        if unlinked > UNLINKED_LIMIT and self._census.min_sightings > 1:
            raise UwDetectorError(
                "the frames do not overlap, so no animal can be followed: "
                "for separate photographs, use `uw-detector detect`"
            )
        if unlinked > UNLINKED_CAUTION:
            cautions.append(
                f"The camera's motion was lost in {unlinked:.0%} of the frames with detections, "
                "so animals may be missed or counted twice."
            )
        if not self._seabed.lacking and (unplaced := frames["all"] - frames["placed"]):
            cautions.append(
                f"{unplaced} of {frames['all']} frames had no altitude or no odometry, "
                "and are left out of the area and the densities."
            )
        return cautions


def _thumbnail(image: Image, box: Array) -> bytes:
    side = min(max(round(CONTEXT * float((box[2:] - box[:2]).max())), 8), *image.shape[:2])
    corner = np.round((box[:2] + box[2:] - side) / 2).astype(int)
    x, y = np.clip(corner, 0, np.array(image.shape[1::-1]) - side)
    method = cv2.INTER_AREA if side > THUMBNAIL else cv2.INTER_CUBIC
    crop = cv2.resize(image[y : y + side, x : x + side], (THUMBNAIL,) * 2, interpolation=method)
    return cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()


def _without_revisits(animals: list[Individual], distance: float) -> list[Individual]:
    """Two tracks of a class at one place are one animal, unless they were in view together."""
    by_class = defaultdict(list)
    for animal in animals:
        if animal.exact and distance > 0:
            by_class[animal.evidence.class_name].append(animal)
    repeats: set[int] = set()
    for tracks in by_class.values():
        places = np.array([it.place for it in tracks])
        pairs = KDTree(places).query_pairs(distance, output_type="ndarray")
        gaps = np.linalg.norm(places[pairs[:, 0]] - places[pairs[:, 1]], axis=1)
        groups = [[row] for row in range(len(tracks))]
        for one, other in pairs[np.argsort(gaps)].tolist():
            joined = sorted(groups[one] + groups[other], key=lambda row: tracks[row].first)
            if all(tracks[a].last < tracks[b].first for a, b in pairwise(joined)):
                for row in joined:
                    groups[row] = joined
        repeats.update(id(tracks[row]) for row, group in enumerate(groups) if row != group[0])
    return sorted((it for it in animals if id(it) not in repeats), key=lambda it: it.first)
