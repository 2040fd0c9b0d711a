"""CVAT's own XML, for images or for a video."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from uw_detector.datasets.builder import Builder, Label, around, is_set, number, reading, turned
from uw_detector.datasets.dataset import Dataset
from uw_detector.datasets.folders import files_under
from uw_detector.datasets.voc import read_xml
from uw_detector.errors import UwDetectorError
from uw_detector.imaging.files import is_image_name, natural_order


def is_cvat(path: Path) -> bool:
    if path.suffix.lower() != ".xml":
        return False
    with path.open("rb") as file:
        return bool(re.search(rb"<annotations>\s*<(version|meta|image|track)", file.read(1000)))


def subsets_of(path: Path) -> set[str]:
    return {it.get("subset", "") for it in _root(path) if it.tag in ("image", "track")}


def read_cvat(path: Path, subset: str | None = None) -> Dataset:
    root = _root(path)
    builder = Builder(it.text or "" for it in root.iterfind("meta/*/labels/label/name"))
    images = sorted(
        filter(lambda it: is_image_name(it.name), files_under(path.parent)), key=natural_order
    )
    by_stem = defaultdict(list)
    for image in images:
        by_stem[image.stem.casefold()].append(image)
    for name, stated, shapes in reading(list(_frames(root, subset, images))):
        stem = (Path(name).stem if is_image_name(name) else Path(name).name).casefold()
        # Subsets may reuse each other's names.
        own = [it for it in by_stem[stem] if subset in it.parts] or by_stem[stem]
        own = [it for it in own if it.as_posix().endswith(f"/{name}")] or own
        if len(own) > 1:
            raise UwDetectorError(f"{name} in {path} could be {own[0]} or {own[1]}")
        if not own:
            builder.lost_images.append(f"{name} is missing from {path.parent}")
        elif size := builder.measure(own[0], stated):
            labels = (_label(f"{path}, {name}", *shape, builder) for shape in shapes)
            builder.add(own[0], size, filter(None, labels))
    return builder.finish()


def _root(path: Path) -> Element:
    try:
        return read_xml(path)
    except (ParseError, LookupError, ValueError) as error:
        raise UwDetectorError(f"{path} is not readable XML: {error}") from error


def _frames(
    root: Element, subset: str | None, images: list[Path]
) -> Iterator[tuple[str, tuple[str | None, ...], list[tuple[Element, Element]]]]:
    """Each one's name and size, and its shapes, each with the element that has its label."""
    for image in root.iterfind("image"):
        if subset in (None, image.get("subset", "")):
            size = image.get("width"), image.get("height")
            yield image.get("name", ""), size, [(it, it) for it in image if it.tag != "tag"]
    tracked = defaultdict(list)
    for track in root.iterfind("track"):
        for shape in track if subset in (None, track.get("subset", "")) else ():
            if not is_set(shape.get("outside")):
                tracked[f"frame_{shape.get('frame', ''):0>6}"].append((shape, track))
    empty = (it.stem for it in images if tracked and re.fullmatch(r"frame_\d{6}", it.stem))
    yield from ((name, (), tracked.get(name, [])) for name in sorted({*tracked, *empty}))


def _label(where: str, shape: Element, owner: Element, builder: Builder) -> Label | None:
    try:
        box = _box(shape)
    except (ValueError, KeyError):
        builder.left_out.append(f"{where}: its {shape.tag} gives no box")
        return None
    return Label(where, owner.get("label", ""), box, by_model=owner.get("source") == "auto")


def _box(shape: Element) -> tuple[float, float, float, float]:
    def values(*names: str) -> list[float]:
        return [number(shape.attrib[name]) for name in names]

    degrees = number(shape.get("rotation", 0))
    if shape.tag == "box":
        return turned(values("xtl", "ytl", "xbr", "ybr"), degrees)
    if shape.tag == "polygon":
        return around([number(it) for it in re.split("[,;]", shape.attrib["points"])])
    if shape.tag == "mask":
        left, top, width, height = values("left", "top", "width", "height")
        return left, top, left + width, top + height
    x, y, long, short = values("cx", "cy", "rx", "ry")  # an ellipse
    cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    across, down = math.hypot(long * cosine, short * sine), math.hypot(long * sine, short * cosine)
    return x - across, y - down, x + across, y + down
