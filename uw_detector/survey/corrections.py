"""Applies what a person has struck out or renamed in individuals.csv."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from uw_detector.class_names import find_class
from uw_detector.errors import UwDetectorError
from uw_detector.survey.survey import Survey

HEADER = re.compile(r"""(?i)^(?=.*\bid\b)(?=.*\bclass\b).*?([,;\t|])""")
WHOLE_NUMBER = re.compile(r"(\d{1,9})(?:[.,]0*)?")


def corrected(survey: Survey, table: Path) -> Survey:
    """A row that is gone, or whose class is empty, is no animal."""
    known, names = {it.id for it in survey.individuals}, list(survey.class_names)
    classes: dict[int, str] = {}
    for line, text, name in _rows(table):
        number = int(found[1]) if (found := WHOLE_NUMBER.fullmatch(text)) else None
        if number is None or number not in known or number in classes:
            cause = "is there twice" if number in classes else "is not of this survey"
            raise UwDetectorError(f"{table}, line {line}: the id {text[:40]!r} {cause}")
        if name and find_class(name, names) is None:
            names.append(name)
        classes[number] = name and names[find_class(name, names) or 0]
    kept = [
        replace(it, class_name=classes[it.id]) for it in survey.individuals if classes.get(it.id)
    ]
    renamed = sum(classes.get(it.id, "") not in ("", it.class_name) for it in survey.individuals)
    remark = f"Corrected in {table.name}: {len(known) - len(kept)} struck out, {renamed} renamed."
    remarks = [*survey.remarks, remark]
    return replace(survey, class_names=names, individuals=kept, remarks=remarks, corrected=True)


def _rows(table: Path) -> Iterator[tuple[int, str, str]]:
    """Each row's line, id and class."""
    try:
        lines = table.read_text("utf-8-sig").splitlines(keepends=True)
        start, header = next(
            ((n, it) for n, it in enumerate(map(HEADER.match, lines)) if it), (0, None)
        )
        if header is None:
            raise UwDetectorError(f"{table} has no row that names the columns id and class")
        reader = csv.reader(lines[start:], delimiter=header[1], skipinitialspace=True, strict=True)
        titles = [it.strip().lower() for it in next(reader)]
        if titles.count("id") != 1 or titles.count("class") != 1:
            raise UwDetectorError(f"{table} must have one column id and one column class")
        for row in reader:
            cells = dict(zip(titles, (it.strip().removeprefix("'") for it in row), strict=False))
            if cells.get("id") or cells.get("class"):
                yield start + reader.line_num, cells.get("id", ""), cells.get("class", "")
    except UnicodeDecodeError:
        raise UwDetectorError(f"{table} is not UTF-8: save it as CSV UTF-8") from None
    except csv.Error as error:
        raise UwDetectorError(f"{table} is not a CSV file: {error}") from error
