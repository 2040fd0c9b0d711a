"""Finds the labels in a folder. Of several kinds, none may win over one that says otherwise."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from uw_detector.datasets import cvat, label_studio, yolo
from uw_detector.datasets.coco import find_coco, read_coco
from uw_detector.datasets.exports import unzipped, with_images
from uw_detector.datasets.folders import UPLOAD_PREFIX, files_under
from uw_detector.datasets.model_marks import Boxes, same_boxes
from uw_detector.datasets.splits import WHOLE, Source, split_named
from uw_detector.datasets.voc import find_voc
from uw_detector.errors import UwDetectorError
from uw_detector.imaging.files import is_image_name

log = logging.getLogger(__name__)


def open_source(path: Path) -> Source:
    if not path.exists():
        raise UwDetectorError(f"{path} does not exist")
    is_one_file = path.is_file() and path.suffix.lower() != ".zip"
    source = _in_file(path) if is_one_file else _in_tree(path)
    if not source:
        raise UwDetectorError(
            f"{path} has no labels: expected COCO or Label Studio JSON, Pascal VOC or CVAT XML, "
            "or YOLO text files with a data.yaml or classes.txt"
        )
    if "trainval" in source.splits:
        return source._replace(splits={"train": source.splits["trainval"], **source.splits})
    return source


def _in_tree(path: Path) -> Source | None:
    root = unzipped(path) if path.is_file() else path
    files, beside = list(files_under(root)), path.absolute().parent / "images"
    if files and beside.is_dir() and not any(is_image_name(it.name) for it in files):
        log.info("%s holds no images: taking them from %s", path, beside)
        root = with_images(root, files, beside)
        files = list(files_under(root))
    # A folder that went to a labelling tool may hold what came back.
    exports = set()
    if all((root / name).exists() for name in ("data.yaml", "classes.txt", "images", "labels")):
        tops = {root / file.relative_to(root).parts[0] for file in files}
        exports = {it for it in tops if it.is_dir() or it.suffix.lower() == ".zip"}
        exports = {
            it for it in exports if it.name not in ("images", "labels") and not split_named(it.name)
        }
    own = [it for it in files if exports.isdisjoint((it, *it.parents))]
    return _the_one([*_in_folder(root, own), *filter(None, map(_in_tree, sorted(exports)))])


def _in_file(path: Path) -> Source | None:
    if label_studio.is_label_studio(path):
        return Source(
            f"Label Studio in {path}", {WHOLE: partial(label_studio.read_label_studio, path)}
        )
    if cvat.is_cvat(path):
        subsets = cvat.subsets_of(path)
        readers = {split_named(it) or it: partial(cvat.read_cvat, path, it) for it in subsets}
        whole = {WHOLE: partial(cvat.read_cvat, path)}
        return Source(f"CVAT in {path}", readers if len(readers) == len(subsets) > 1 else whole)
    if path.suffix.lower() == ".json":
        return Source(f"COCO in {path}", {WHOLE: partial(read_coco, path)})
    return yolo.open_yaml(path) if path.suffix.lower() in yolo.YAML_SUFFIXES else None


def _in_folder(root: Path, files: Sequence[Path]) -> list[Source]:
    """A data.yaml speaks for all the YOLO files below it."""
    configs = {it.parent: it for it in yolo.find_configs(files)}
    owned = defaultdict(list)
    for file in files:
        owned[next((it for it in file.parents if it in configs), None)].append(file)
    native = [it for it in files if cvat.is_cvat(it) or label_studio.is_label_studio(it)]
    rest = [it for it in files if it not in native]
    yolos = [yolo.open_yaml(config, owned[folder]) for folder, config in configs.items()]
    top = [it for it, folder in zip(yolos, configs, strict=True) if folder == root]
    found = [
        *top,
        find_voc(
            root, [it for it in rest if root in configs or not configs.keys() & it.parents] or rest
        ),
        *find_coco(root, rest),
        *map(_in_file, native),
        *(it for it in yolos if it not in top),
        yolo.find_darknet(root, owned[None]),
    ]
    return list(filter(None, found))


def _the_one(sources: list[Source]) -> Source | None:
    if len(sources) < 2:
        return next(iter(sources), None)
    labelled = [(it, _checked_labels(it)) for it in sources]
    (first, labels), *others = [it for it in labelled if it[1]] or labelled[:1]
    for other, theirs in others:
        for name in sorted(labels.keys() | theirs.keys()):
            if not (name in labels and name in theirs and same_boxes(labels[name], theirs[name])):
                raise UwDetectorError(
                    f"{first.format} and {other.format} disagree about {name}: "
                    "name the file or folder of the right labels, or remove the others"
                )
    for other, theirs in labelled:
        if labels and not theirs:
            log.info("Passed over %s, which has no labels that a person made", other.format)
    return first


def _checked_labels(source: Source) -> dict[str, Boxes]:
    """By the image's name. Splits may reuse one, or repeat each other."""
    labels: defaultdict[str, dict[Path, Boxes]] = defaultdict(dict)
    for read in source.splits.values():
        data = read()
        for sample in (it for it in data.samples if not it.unchecked):
            names = [data.class_names[it] for it in sample.labels.class_ids]
            boxes = list(zip(names, sample.labels.boxes.tolist(), strict=True))
            labels[UPLOAD_PREFIX.sub("", sample.path.stem)][sample.path] = boxes
    return {name: [row for it in own.values() for row in it] for name, own in labels.items()}
