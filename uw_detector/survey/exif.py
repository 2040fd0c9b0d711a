"""When and where a photograph was taken."""

from __future__ import annotations

import warnings
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from PIL import ExifTags, Image

from uw_detector.messages import NANOSECONDS

EXIF, GPS = 0x8769, 0x8825
DAMAGE = (OSError, ValueError, LookupError, TypeError, ArithmeticError, SyntaxError)


class Taken(NamedTuple):
    stamp: int | None = None  # nanoseconds; a time with no zone is taken as UTC
    fix: tuple[float, float] | None = None  # longitude and latitude


def read_exif(path: Path) -> Taken:
    stamp = fix = None
    with suppress(*DAMAGE), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with Image.open(path) as image:
            exif = image.getexif()
            tags = {
                ExifTags.TAGS.get(key): it
                for key, it in (*exif.items(), *exif.get_ifd(EXIF).items())
            }
            place = {ExifTags.GPSTAGS.get(key): it for key, it in exif.get_ifd(GPS).items()}
        with suppress(*DAMAGE):
            stamp = _stamp({key: str(it).strip("\0 ") for key, it in tags.items()})
        fix = _fix(place)
    return Taken(stamp, fix)


def _stamp(tags: dict[str | None, str]) -> int:
    kind = "Original" if "DateTimeOriginal" in tags else ""
    zone = tags.get(f"OffsetTime{kind}", "").strip(": ") or "Z"
    time = datetime.strptime(
        tags[f"DateTime{kind}"].replace("-", ":") + zone, "%Y:%m:%d %H:%M:%S%z"
    )
    fraction = float("0." + tags.get(f"SubsecTime{kind}", ""))
    return int(time.timestamp()) * NANOSECONDS + round(fraction * NANOSECONDS)


def _fix(tags: dict[str | None, Any]) -> tuple[float, float] | None:
    longitude, latitude = (
        sum(float(part) / 60**n for n, part in enumerate(tags[name]))
        * (-1 if tags[f"{name}Ref"].upper().startswith(("W", "S")) else 1)
        for name in ("GPSLongitude", "GPSLatitude")
    )
    is_void = str(tags.get("GPSStatus", "")).startswith("V")
    return (longitude, latitude) if is_fix(longitude, latitude) and not is_void else None


def is_fix(longitude: float, latitude: float) -> bool:
    """Receivers with no fix also send zeros."""
    return abs(longitude) <= 180 and abs(latitude) <= 90 and bool(longitude or latitude)
