"""A survey's results, and the file in which they wait for a person's corrections."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import shapely

from uw_detector.errors import UwDetectorError

FORMAT_VERSION = 1
Pair = Sequence[float]


@dataclass(frozen=True)
class Individual:
    """`stamp`, `elapsed`, `frame` and `thumbnail` are of its best sighting."""

    id: int
    class_name: str
    confidence: float
    sightings: int
    first: int  # as `elapsed`
    stamp: int
    elapsed: int  # nanoseconds into the recording, which never run back
    frame: str
    thumbnail: str  # a JPEG in Base64
    size: Pair | None  # width and length, in metres
    place: Pair | None  # x and y
    fix: Pair | None  # longitude and latitude
    exact: bool  # `place` and `fix` are the animal's own, not the vehicle's
    in_area: bool


@dataclass(frozen=True)
class Photo:
    name: str
    stamp: int | None
    fix: Pair | None
    area: float | None
    animals: Sequence[int]  # their ids
    in_area: Sequence[int]


@dataclass(frozen=True)
class Survey:
    source: str
    setup: str
    class_names: Sequence[str]
    individuals: Sequence[Individual]  # in the order of first sighting
    photos: Sequence[Photo]  # empty unless the frames are image files
    frames: int
    duration: int
    route: Sequence[Pair]
    seen: shapely.Geometry | None
    has_fixes: bool
    remarks: Sequence[str]
    cautions: Sequence[str]
    corrected: bool = False

    @property
    def counts(self) -> Counter[str]:
        return Counter(it.class_name for it in self.individuals)

    @property
    def in_area(self) -> Counter[str]:
        return Counter(it.class_name for it in self.individuals if it.in_area)

    def save(self, path: Path) -> None:
        fields = asdict(self) | {"seen": self.seen and self.seen.wkt}
        path.write_text(json.dumps({"format_version": FORMAT_VERSION, **fields}))

    @classmethod
    def load(cls, path: Path) -> Survey:
        try:
            fields = json.loads(path.read_bytes())
            if (version := fields.pop("format_version")) != FORMAT_VERSION:
                raise UwDetectorError(f"{path} has format version {version}: upgrade uw_detector")
            fields["individuals"] = [Individual(**it) for it in fields["individuals"]]
            fields["photos"] = [Photo(**it) for it in fields["photos"]]
            return cls(**fields | {"seen": shapely.from_wkt(fields["seen"])})
        except FileNotFoundError:
            raise UwDetectorError(f"{path} is missing: run the survey again to get it") from None
        except (ValueError, LookupError, TypeError, AttributeError, shapely.GEOSException) as error:
            raise UwDetectorError(f"{path} is damaged: run the survey again") from error
