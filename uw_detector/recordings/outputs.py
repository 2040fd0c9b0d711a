"""The files that detections are saved in. Each is a context manager that yields a `Save`."""

from __future__ import annotations

import csv
import json
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile

import cv2

from uw_detector.datasets.coco import MODEL_LABELLED
from uw_detector.datasets.yolo_writer import write_class_lists, write_labelled
from uw_detector.detections import Detections
from uw_detector.imaging.drawing import draw
from uw_detector.imaging.files import JPEG_SUFFIXES, is_image_name
from uw_detector.messages import NANOSECONDS, detection_array
from uw_detector.options import MIN_INPUT_SIZE
from uw_detector.recordings.bag_types import vision_msgs
from uw_detector.recordings.bag_writer import bag_writer, make_header
from uw_detector.recordings.destinations import filling
from uw_detector.recordings.recording import Frame
from uw_detector.support.arrays import Image
from uw_detector.support.files import replacing, spreadsheet_text

Save = Callable[[Frame, Detections], None]

DETECTIONS_TOPIC = "/detections"
CSV_COLUMNS = ("frame", "time", "class", "score", "x1", "y1", "x2", "y2")


@contextmanager
def csv_output(path: Path, class_names: Sequence[str]) -> Iterator[Save]:
    with (
        replacing(path) as scratch,
        scratch.open("w", encoding="utf-8", errors="replace", newline="") as file,
    ):
        table = csv.writer(file)
        table.writerow(CSV_COLUMNS)

        def save(frame: Frame, found: Detections) -> None:
            time = "{}.{:09d}".format(*divmod(frame.stamp, NANOSECONDS))
            for box, score, class_id in _rows(found):
                name, label = spreadsheet_text(frame.name), spreadsheet_text(class_names[class_id])
                table.writerow((name, time, label, score, *box))

        yield save


@contextmanager
def coco_output(path: Path, class_names: Sequence[str]) -> Iterator[Save]:
    image_ids, label_ids = count(1), count(1)
    categories = [{"id": number, "name": name} for number, name in enumerate(class_names, 1)]
    with (
        replacing(path) as scratch,
        scratch.open("w") as file,
        TemporaryFile("w+", dir=scratch.parent) as labels,
    ):
        head = {"info": {"description": MODEL_LABELLED}, "licenses": [], "categories": categories}
        file.write(json.dumps(head).removesuffix("}") + ', "images": [')

        def save(frame: Frame, found: Detections) -> None:
            _, width, height, _ = frame.picture(MIN_INPUT_SIZE)  # the cheapest to make
            image_id = next(image_ids)
            name = frame.name if is_image_name(frame.name) else f"{frame.name}.jpg"
            file.write(_list_item(image_id, file_name=name, width=width, height=height))
            for (left, top, right, bottom), score, class_id in _rows(found):
                size = round(right - left, 2), round(bottom - top, 2)
                item = _list_item(
                    next(label_ids),
                    image_id=image_id,
                    category_id=class_id + 1,
                    bbox=(left, top, *size),
                    area=round(size[0] * size[1], 2),
                    iscrowd=0,
                    segmentation=[],
                    score=score,
                )
                labels.write(item)

        yield save
        file.write('], "annotations": [')
        labels.seek(0)
        shutil.copyfileobj(labels, file)
        file.write("]}\n")


@contextmanager
def yolo_output(path: Path, class_names: Sequence[str]) -> Iterator[Save]:
    """A data set to correct in a labelling tool: clean images, labels and the class names."""
    with filling(path) as scratch:
        write_class_lists(scratch, class_names)

        def save(frame: Frame, found: Detections) -> None:
            stem = _free_path(scratch / "labels", frame.name, ".txt").stem
            suffix = frame.file.suffix if frame.file else ".jpg"
            file = frame.file.read_bytes() if frame.file else cv2.imencode(".jpg", frame.image)[1]
            size = frame.image.shape[1], frame.image.shape[0]
            write_labelled(scratch, stem + suffix, bytes(file), size, found, class_names)

        yield save


@contextmanager
def bag_output(path: Path, class_names: Sequence[str]) -> Iterator[Save]:
    pool: list[object] = []
    with bag_writer(path) as write:

        def save(frame: Frame, found: Detections) -> None:
            header = make_header(frame.stamp, frame.frame_id)
            message = detection_array(vision_msgs, header, found, class_names, pool=pool)
            write(DETECTIONS_TOPIC, frame.stamp, message)

        yield save


@contextmanager
def video_output(path: Path, class_names: Sequence[str], fps: float) -> Iterator[Save]:
    from uw_detector.video.writer import video_writer

    with replacing(path) as scratch, video_writer(scratch, fps) as write:
        yield lambda frame, found: write(draw(frame.image, found, class_names), frame.stamp)


@contextmanager
def picture_output(path: Path, class_names: Sequence[str]) -> Iterator[Save]:
    with replacing(path) as scratch:
        yield lambda frame, found: _write_image(scratch, draw(frame.image, found, class_names))


@contextmanager
def pictures_output(path: Path, class_names: Sequence[str]) -> Iterator[Save]:
    with filling(path) as scratch:
        scratch.mkdir()
        yield lambda frame, found: _write_image(
            _free_path(scratch, frame.name, ".jpg"), draw(frame.image, found, class_names)
        )


def _rows(found: Detections) -> Iterator[tuple[list[float], float, int]]:
    boxes, scores = found.boxes.astype(float).round(2), found.scores.astype(float).round(5)
    return zip(boxes.tolist(), scores.tolist(), found.class_ids.tolist(), strict=True)


def _list_item(number: int, **fields: object) -> str:
    return ("\n" if number == 1 else ",\n") + json.dumps({"id": number, **fields})


def _free_path(folder: Path, frame_name: str, suffix: str) -> Path:
    """A new file directly in `folder`, whatever a bag calls its frame."""
    stem = frame_name.rpartition(".")[0] if is_image_name(frame_name) else frame_name
    stem = re.sub(r"^\.|[\\/\0]", "_", stem)
    paths = (folder / f"{stem}{f'-{copy}' if copy > 1 else ''}{suffix}" for copy in count(1))
    return next(path for path in paths if not path.exists())


def _write_image(path: Path, image: Image) -> None:
    path.write_bytes(
        cv2.imencode(
            ".jpg" if path.suffix.lower() in JPEG_SUFFIXES else path.suffix.lower(), image
        )[1].tobytes()
    )
