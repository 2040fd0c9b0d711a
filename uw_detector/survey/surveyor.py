"""From a dive's frames and their detections to a survey."""

from __future__ import annotations

from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import cv2
import numpy as np
import shapely

from uw_detector.detections import Detections
from uw_detector.errors import UwDetectorError
from uw_detector.recordings import Frame
from uw_detector.scene.animal import Animal
from uw_detector.scene.animals import Animals
from uw_detector.scene.position import are_round, place_by_range
from uw_detector.scene.tracking import Tracked, Tracker
from uw_detector.support.arrays import Array, Image
from uw_detector.survey.geography import Geography
from uw_detector.survey.seabed import Seabed
from uw_detector.survey.survey import Individual, Photo, Survey
from uw_detector.survey.timeline import Moment

THUMBNAIL, CONTEXT = 112, 1.4  # its side in pixels, and in sides of the box
UNMATCHED_CAUTION = 0.1  # a share of the frames with detections


class Portrait(NamedTuple):
    """An animal's best sighting."""

    first: int  # how far into the recording it was first seen
    quality: float
    frame: str
    moment: Moment
    thumbnail: bytes


class Shot(NamedTuple):
    name: str
    moment: Moment
    footprint: shapely.Geometry | None
    animals: list[Animal]


class Surveyor:
    def __init__(self, class_names: Sequence[str], seabed: Seabed, animals: Animals) -> None:
        self._class_names, self._seabed, self._animals = class_names, seabed, animals
        self._tracker: Tracker | None = None
        self._portraits: WeakKeyDictionary[Animal, Portrait] = WeakKeyDictionary()
        self._shots: list[Shot] = []
        self._route: list[list[float]] = []
        self._frames: Counter[str] = Counter()
        self._causes: Counter[str] = Counter()
        self._elapsed = 0

    def add(self, frame: Frame, moment: Moment, found: Detections) -> None:
        self._tracker = self._tracker or Tracker(stills=frame.file is not None)
        tracked = self._tracker.update(frame.image, found, frame.stamp)
        view = placed = None
        try:
            view = self._seabed.add(frame, moment.when, tracked)
        except UwDetectorError as error:
            self._causes[str(error) if len(self._causes) < 100 else ""] += 1
        if view:
            rounded = are_round(tracked.found, self._class_names)
            given = tracked.found.boxes, view.lens, view.height, view.down
            placed = place_by_range(*given, rounded=rounded).moved(view.pose)
        seen = self._animals.add(tracked, self._class_names, view, placed)
        self._animals.changed.clear()
        self._portray(frame, moment, tracked, seen)
        if frame.file:
            self._shots.append(Shot(frame.name, moment, view and self._seabed.footprint, seen))
        if (position := self._seabed.position(moment.when)) is not None:
            self._route.append(position.round(3).tolist())
        if self._frames["all"] and len(found) and not (view and self._seabed.is_navigated):
            kind = "matched" if tracked.overlap else "lost" if tracked.overlap is None else "apart"
            self._frames.update([kind, "occupied"])
        self._frames["all"] += 1
        self._elapsed = moment.elapsed

    def finish(self, source: str, setup: str) -> Survey:
        seabed, seen = self._seabed, self._seabed.seen()
        shapely.prepare(seen)
        geography = Geography(seabed.navigation.fixes, seabed.position)
        animals = sorted(self._animals.confirmed.values(), key=lambda it: it.id)
        numbers = {animal: number for number, animal in enumerate(animals, 1)}
        individuals = [self._individual(it, numbers[it], seen, geography) for it in animals]
        photos = [_photo(shot, numbers) for shot in self._shots]
        remarks, cautions = [], self._cautions()
        if seabed.lacking:
            remarks.append(f"Sizes and densities need {' and '.join(seabed.lacking)}.")
        elif not seabed.is_navigated:
            remarks.append("With no odometry, the area comes from the motion in the pictures.")
        if again := self._animals.recognised:
            remarks.append(f"Found again at the same place, and counted once: {again}.")
        if geography.heading_assumed:
            cautions.append("The fixes give no heading, so the map's x is taken to point east.")
        has_fixes = bool(seabed.navigation.fixes) or any(it.fix for it in photos)
        return Survey(
            source,
            setup,
            self._class_names,
            individuals,
            photos,
            self._frames["all"],
            self._elapsed,
            self._route,
            seen if seen.area else None,
            has_fixes,
            remarks,
            cautions,
        )

    def _portray(self, frame: Frame, moment: Moment, tracked: Tracked, seen: list[Animal]) -> None:
        qualities = (tracked.found.scores + tracked.whole).tolist()
        for animal, quality, box in zip(seen, qualities, tracked.found.boxes, strict=True):
            best = self._portraits.get(animal)
            if best is None or quality > best.quality:
                first, thumbnail = (
                    best.first if best else moment.elapsed,
                    _thumbnail(frame.image, box),
                )
                self._portraits[animal] = Portrait(first, quality, frame.name, moment, thumbnail)

    def _individual(
        self, animal: Animal, number: int, seen: shapely.Geometry, geography: Geography
    ) -> Individual:
        best, own = self._portraits[animal], animal.place
        when, exact = best.moment.when, bool(own and self._seabed.is_navigated)
        place = own.centre[:2] if own and exact else self._seabed.position(when)
        fix = geography.locate(when, place)
        return Individual(
            number,
            animal.class_name,
            animal.confidence,
            animal.sightings,
            best.first,
            when.stamp,
            best.moment.elapsed,
            best.frame,
            b64encode(best.thumbnail).decode(),
            own.size.tolist() if own and own.sizes else None,
            None if place is None else place.tolist(),
            best.moment.taken.fix if fix is None else fix.tolist(),
            exact,
            _lies_in(animal, seen),
        )

    def _cautions(self) -> list[str]:
        frames, cautions = self._frames, []
        lost, apart = (frames[kind] / max(frames["occupied"], 1) for kind in ("lost", "apart"))
        if lost > UNMATCHED_CAUTION:
            cautions.append(
                f"The camera's motion was lost in {lost:.0%} of the frames with detections, "
                "so animals may be missed or counted twice."
            )
        if frames["apart"]:
            cautions.append(
                f"No overlap with the frame before was found for {apart:.0%} of the frames with "
                "detections. They count as new ground: where they are not, animals count twice."
            )
        if self._causes:
            cause = max(filter(None, self._causes), key=self._causes.__getitem__)
            cautions.append(
                f"{self._causes.total()} of {frames['all']} frames had no altitude or no pose, and "
                f"are left out of the area and the densities: {cause}."
            )
        return cautions


def _lies_in(animal: Animal, area: shapely.Geometry | None) -> bool:
    return bool(area and animal.place and area.contains(shapely.Point(animal.place.centre[:2])))


def _photo(shot: Shot, numbers: dict[Animal, int]) -> Photo:
    animals = [it.itself() for it in shot.animals if it.itself() in numbers]
    inside = [numbers[it] for it in animals if _lies_in(it, shot.footprint)]
    area = shot.footprint.area if shot.footprint else None
    return Photo(shot.name, *shot.moment.taken, area, [numbers[it] for it in animals], inside)


def _thumbnail(image: Image, box: Array) -> bytes:
    side = min(max(round(CONTEXT * float((box[2:] - box[:2]).max())), 8), *image.shape[:2])
    corner = np.round((box[:2] + box[2:] - side) / 2).astype(int)
    x, y = np.clip(corner, 0, np.array(image.shape[1::-1]) - side)
    method = cv2.INTER_AREA if side > THUMBNAIL else cv2.INTER_CUBIC
    crop = cv2.resize(image[y : y + side, x : x + side], (THUMBNAIL,) * 2, interpolation=method)
    return cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
