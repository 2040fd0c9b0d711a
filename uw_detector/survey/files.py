"""A survey as tables: the counts, the photographs, and the individuals as CSV and GeoJSON."""

from __future__ import annotations

import csv
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from uw_detector.messages import NANOSECONDS
from uw_detector.reporting.tables import Table
from uw_detector.support.files import spreadsheet_text
from uw_detector.survey.survey import Pair, Survey

COLUMNS = (
    *("id", "class", "confidence", "time", "elapsed_s", "frame", "sightings"),
    *("width_m", "length_m", "x_m", "y_m", "longitude", "latitude", "place_of"),
)


def count_table(survey: Survey) -> Table:
    counts, in_area = survey.counts, survey.in_area
    numbers = [(name, counts[name], in_area[name]) for name in survey.class_names]
    numbers.append(("all", counts.total(), in_area.total()))
    if survey.seen is None:
        return Table(("class", "animals"), [(name, str(count)) for name, count, _ in numbers])
    area = survey.seen.area
    rows = [(name, str(count), str(n), f"{n / area:.3g}") for name, count, n in numbers]
    return Table(("class", "animals", f"in the {area:.1f} m2 seen", "per m2"), rows)


def write_individuals(path: Path, survey: Survey) -> None:
    _write_csv(path, COLUMNS, _rows(survey))


def write_photos(path: Path, survey: Survey) -> None:
    names = (*survey.class_names, "all")
    place = "photo", "time", "longitude", "latitude", "area_m2"
    _write_csv(path, (*place, *names, *(f"{it}_per_m2" for it in names)), _photo_rows(survey))


def _write_csv(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        table = csv.writer(file)
        for row in (columns, *rows):
            table.writerow(spreadsheet_text(it) if isinstance(it, str) else it for it in row)


def _photo_rows(survey: Survey) -> Iterator[tuple[object, ...]]:
    classes = {it.id: it.class_name for it in survey.individuals}

    def counts(ids: Sequence[int]) -> list[int]:
        found = Counter(classes[it] for it in ids if it in classes)
        return [*(found[name] for name in survey.class_names), found.total()]

    for photo in survey.photos:
        yield (
            photo.name,
            None if photo.stamp is None else round(photo.stamp / NANOSECONDS, 3),
            *_pair(photo.fix, 8),
            photo.area and round(photo.area, 3),
            *counts(photo.animals),
            *(round(it / photo.area, 3) if photo.area else None for it in counts(photo.in_area)),
        )


def write_geojson(path: Path, survey: Survey) -> None:
    features = []
    for row in _rows(survey):
        properties = dict(zip(COLUMNS, row, strict=True))
        point = [properties.pop("longitude"), properties.pop("latitude")]
        if None not in point:
            geometry = {"type": "Point", "coordinates": point}
            features.append({"type": "Feature", "geometry": geometry, "properties": properties})
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def _rows(survey: Survey) -> Iterator[tuple[object, ...]]:
    for animal in survey.individuals:
        located = animal.place is not None or animal.fix is not None
        yield (
            animal.id,
            animal.class_name,
            round(animal.confidence, 3),
            round(animal.stamp / NANOSECONDS, 3),
            round(animal.elapsed / NANOSECONDS, 3),
            animal.frame,
            animal.sightings,
            *_pair(animal.size, 3),
            *_pair(animal.place, 3),
            *_pair(animal.fix, 8),
            ("animal" if animal.exact else "vehicle") if located else None,
        )


def _pair(values: Pair | None, digits: int) -> list[float | None]:
    return [None, None] if values is None else [round(it, digits) for it in values]
