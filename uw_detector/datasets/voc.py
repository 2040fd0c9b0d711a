"""Pascal VOC: an XML file for each image."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from uw_detector.datasets.builder import Builder, Label, is_set, number, reading, turned
from uw_detector.datasets.dataset import Dataset, NoLoss
from uw_detector.datasets.folders import Pair, by_split, pair_up, read_lines
from uw_detector.datasets.splits import WHOLE, Source, split_named
from uw_detector.imaging.files import is_image_name

CORNERS = ("xmin", "ymin", "xmax", "ymax")


def find_voc(root: Path, files: Sequence[Path]) -> Source | None:
    if not any(path.suffix.lower() == ".xml" and b"<bndbox" in path.read_bytes() for path in files):
        return None
    pairs = [pair for pair in pair_up(files, ".xml") if pair.image or _is_annotation(pair.path)]
    splits = by_split(pairs, root)
    if list(splits) == [WHOLE]:
        splits = _listed_splits(files, splits[WHOLE]) or splits
    return Source(
        f"Pascal VOC in {root}", {name: partial(_read, part) for name, part in splits.items()}
    )


def read_xml(path: Path) -> ElementTree.Element:
    """The parser itself knows no encoding of several bytes but Unicode's."""
    data = path.read_bytes().strip()
    declared = re.match(rb"""<\?xml[^>]*encoding=["']([\w-]+)""", data)
    return ElementTree.fromstring(data.decode(declared[1].decode()) if declared else data)


def _is_annotation(path: Path) -> bool:
    return b"<annotation" in path.read_bytes()


def _listed_splits(files: Sequence[Path], pairs: Sequence[Pair]) -> dict[str, list[Pair]]:
    """The splits in ImageSets/Main, which list images by name."""
    splits: dict[str, list[Pair]] = {}
    for path in files:
        folders = [name.lower() for name in path.parts[-3:-1]]
        split = split_named(path.stem)
        if split and (folders == ["imagesets", "main"] or folders[-1:] == ["imagesets"]):
            home = path.parents[len(folders) - folders.index("imagesets")]
            named = {p.path.stem.casefold(): p for p in pairs if p.path.is_relative_to(home)}
            for line in filter(None, map(str.strip, read_lines(path))):
                stem = Path(line).stem if is_image_name(line) else Path(line).name
                absent = Pair(None, path / line)
                splits.setdefault(split, []).append(named.get(stem.casefold(), absent))
    return splits


def _read(pairs: Sequence[Pair]) -> Dataset:
    builder, folders = Builder(), {pair.labels.parent for pair in pairs if pair.labels}
    for image, path in reading(pairs):
        if path is None:
            # Unlike YOLO's, this format has a way to say "no objects", so silence is not that.
            line = f"{image} has no XML file, so it is not labelled"
            # RUIE has a copy of the image in its place, which shows that none was lost.
            copied = image and any((it / image.name).exists() for it in folders - {image.parent})
            builder.left_out.append(NoLoss(line) if copied else line)
        elif image is None:
            builder.lost_images.append(f"{path} has no image")
        else:
            _read_image(image, path, builder)
    dataset = builder.finish()
    return dataset.in_classes(sorted(dataset.class_names))


def _read_image(image: Path, path: Path, builder: Builder) -> None:
    try:
        root = read_xml(path)
    except (ElementTree.ParseError, LookupError, ValueError, OSError) as error:
        builder.lost_images.append(f"{path} is not readable XML: {error}")
        return
    labels = []
    for place, item in enumerate(root.iterfind(".//{*}object"), 1):
        where, name = f"{path}, object {place}", item.findtext("{*}name", "").strip()
        try:
            box = [number(item.findtext(f"{{*}}bndbox/{{*}}{corner}")) for corner in CORNERS]
            for attribute in item.iterfind("attributes/attribute[name='rotation']"):  # CVAT's
                box = list(turned(box, number(attribute.findtext("value"))))
        except ValueError:
            box = []
        if name and box:
            labels.append(Label(where, name, box, is_set(item.findtext("{*}difficult"))))
        else:
            builder.left_out.append(f"{where} needs a name, and numbers for {', '.join(CORNERS)}")
    stated = [root.findtext(f"{{*}}size/{{*}}{side}") for side in ("width", "height")]
    if size := builder.measure(image, stated):
        builder.add(image, size, labels)
