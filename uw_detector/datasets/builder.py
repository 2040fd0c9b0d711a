"""Checks what the readers find, and keeps a line on everything that it leaves out."""

from __future__ import annotations

import cmath
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from tqdm import tqdm

from uw_detector.datasets.dataset import Dataset, NoLoss, Sample
from uw_detector.datasets.model_marks import still_as_marked
from uw_detector.detections import Detections
from uw_detector.errors import UwDetectorError
from uw_detector.imaging.files import image_size, natural_order

T = TypeVar("T")
Size = tuple[int, int]


class Label(NamedTuple):
    where: str  # how a user finds it in their files
    class_name: str
    box: Sequence[float]  # x1, y1, x2, y2 in pixels
    crowd: bool = False
    area: float | None = None
    by_model: bool = False  # it still has a score, or its tool says so


class Builder:
    def __init__(self, class_names: Iterable[str] = ()) -> None:
        self.lost_images: list[str] = []
        self.left_out: list[str] = []
        self._samples: dict[Path, Sample] = {}
        self._class_names: list[str] = []
        for name in class_names:
            self._class_names += [] if name.strip() in self._class_names else [name.strip()]
        self._class_ids = {name: number for number, name in enumerate(self._class_names)}

    def measure(self, image: Path, stated: Sequence[object] = ()) -> Size | None:
        """The image's size, or None if it cannot be used. `stated` is what its labels assume."""
        try:
            size = image_size(image)
        except UwDetectorError as error:
            self.lost_images.append(str(error))
            return None
        try:
            expected = tuple(round(number(side)) for side in stated)
        except ValueError:
            return size
        if expected and all(expected) and expected != size:
            self.lost_images.append(
                f"{image} is {size[0]}x{size[1]}, "
                f"but its labels were drawn on {expected[0]}x{expected[1]}"
            )
            return None
        return size

    def add(self, image: Path, size: Size, labels: Iterable[Label], by_model: bool = False) -> None:
        if image in self._samples:
            self.left_out.append(f"{image} is listed twice: only its first entry is used")
            return
        good = [label for label in labels if self._is_good(label, size)]
        areas = [label.area for label in good]
        self._samples[image] = Sample(
            image,
            Detections(
                [label.box for label in good],
                [not label.crowd for label in good],
                [self._class_id(label.class_name) for label in good],
            ),
            np.array(areas, np.float32) if all(areas) else None,
            (all(label.by_model for label in good) if good else by_model)
            or still_as_marked(image, [(label.class_name, label.box) for label in good]),
        )

    def finish(self) -> Dataset:
        samples = [self._samples[path] for path in sorted(self._samples, key=natural_order)]
        return Dataset(tuple(self._class_names), samples, self.lost_images, self.left_out)

    def _is_good(self, label: Label, size: Size) -> bool:
        left, top, right, bottom = label.box
        width, height = size
        if right <= left or bottom <= top:
            fault = "has no area"
        elif right <= 0 or bottom <= 0 or left >= width or top >= height:
            fault = f"lies outside the {width}x{height} image"
        elif right - left > 2 * width or bottom - top > 2 * height:
            fault = f"is far larger than the {width}x{height} image"
        else:
            return True
        corners = f"({left:g}, {top:g}) to ({right:g}, {bottom:g})"
        line = f"{label.where}: the box from {corners} {fault}"
        self.left_out.append(NoLoss(line) if right == left or bottom == top else line)
        return False

    def _class_id(self, name: str) -> int:
        """In a format that lists no classes, spellings that differ only in case are one."""
        name = name.strip()
        if name not in self._class_ids:
            known = [it.casefold() for it in self._class_names]
            self._class_names += [] if name.casefold() in known else [name]
            self._class_ids[name] = [*known, name.casefold()].index(name.casefold())
        return self._class_ids[name]


def number(value: object) -> float:
    """Raises ValueError for anything but a finite number, which may have a decimal comma."""
    result = float(str(value).replace(",", "."))
    if not math.isfinite(result):
        raise ValueError(value)
    return result


def around(points: Sequence[float]) -> tuple[float, float, float, float]:
    """The box of a polygon's x, y, x, y and so on."""
    return min(points[::2]), min(points[1::2]), max(points[::2]), max(points[1::2])


def turned(
    box: Sequence[float], degrees: float, pivot: Sequence[float] = ()
) -> tuple[float, float, float, float]:
    """The box around one that is turned clockwise, about its centre unless `pivot` is given."""
    left, top, right, bottom = box
    if not degrees:
        return left, top, right, bottom
    centre = complex(*pivot) if pivot else complex(left + right, top + bottom) / 2
    turn = cmath.rect(1, math.radians(degrees))
    corners = [
        centre + turn * (complex(x, y) - centre) for x in (left, right) for y in (top, bottom)
    ]
    return around([part for it in corners for part in (it.real, it.imag)])


def is_set(flag: object) -> bool:
    return str(flag).strip().lower() in ("1", "1.0", "true")


def reading(items: Iterable[T]) -> Iterable[T]:
    return tqdm(items, "Reading labels", unit=" images", delay=1, leave=False, disable=None)
