"""A survey as tables: the counts, and the individuals as CSV and GeoJSON."""

from __future__ import annotations

import csv
import json
from collections.abc import Iterator
from pathlib import Path

from uw_detector.messages import NANOSECONDS
from uw_detector.reporting.tables import Table
from uw_detector.support.arrays import Array
from uw_detector.support.files import spreadsheet_text
from uw_detector.survey.survey import Survey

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


def write_csv(path: Path, survey: Survey) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        table = csv.writer(file)
        table.writerow(COLUMNS)
        for row in _rows(survey):
            table.writerow(spreadsheet_text(it) if isinstance(it, str) else it for it in row)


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
    for number, animal in enumerate(survey.individuals, 1):
        located = animal.place is not None or animal.fix is not None
        yield (
            number,
            animal.evidence.class_name,
            round(animal.evidence.confidence, 3),
            round(animal.stamp / NANOSECONDS, 3),
            round(animal.elapsed / NANOSECONDS, 3),
            animal.frame,
            animal.evidence.sightings,
            *_pair(animal.size, 3),
            *_pair(animal.place, 3),
            *_pair(animal.fix, 8),
            ("animal" if animal.exact else "vehicle") if located else None,
        )


def _pair(values: Array | None, digits: int) -> list[float | None]:
    return [None, None] if values is None else [round(it, digits) for it in values.tolist()]
