"""Writes small data sets in each format. A scene is a list of (class name, x, y) squares."""

import json

import cv2
from blob_model import CLASS_NAMES, blob_image

from uw_detector.class_names import find_class

WIDTH, HEIGHT, SIDE = 128, 96, 32
SCENES = {
    "1": [("echinus", 0, 0), ("starfish", 64, 32)],
    "2": [],
    "10": [("holothurian", 32, 64)],
}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def write_image(path, scene=()):
    squares = [(find_class(name, CLASS_NAMES), x, y) for name, x, y in scene]
    image = blob_image(squares, HEIGHT, WIDTH)
    return write(path, cv2.imencode(path.suffix.lower().replace("jfif", "jpg"), image)[1].tobytes())


def write_images(folder, scenes=SCENES):
    for stem, scene in scenes.items():
        write_image(folder / f"{stem}.png", scene)


def coco(scenes=SCENES, names=CLASS_NAMES):
    labels = [(i, *label) for i, scene in enumerate(scenes.values()) for label in scene]
    return {
        "images": [
            {"id": i, "file_name": f"{stem}.png", "width": WIDTH, "height": HEIGHT}
            for i, stem in enumerate(scenes)
        ],
        "annotations": [
            {"id": n, "image_id": i, "category_id": names.index(name) + 1, "bbox": [x, y, 32, 32]}
            for n, (i, name, x, y) in enumerate(labels, 1)
        ],
        "categories": [{"id": i, "name": name} for i, name in enumerate(names, 1)],
    }


def write_coco(labels, images, scenes=SCENES, content=None):
    write_images(images, scenes)
    return write(labels, json.dumps(content or coco(scenes)))


def write_duo(root, split="test", scenes=SCENES, content=None):
    write_coco(
        root / f"annotations/instances_{split}.json", root / "images" / split, scenes, content
    )
    return root


def write_yolo(labels, images, scenes=SCENES, names=CLASS_NAMES):
    """An image with no objects gets no label file, as is usual."""
    size = f"{SIDE / WIDTH} {SIDE / HEIGHT}"
    write_images(images, scenes)
    for stem, scene in scenes.items():
        lines = [
            f"{names.index(name)} {(x + 16) / WIDTH} {(y + 16) / HEIGHT} {size}\n"
            for name, x, y in scene
        ]
        if lines:
            write(labels / f"{stem}.txt", "".join(lines))


def voc(scene, extra=""):
    objects = "".join(
        f"<object><name>{name}</name>{extra}<bndbox><xmin>{x}</xmin><ymin>{y}</ymin>"
        f"<xmax>{x + SIDE}</xmax><ymax>{y + SIDE}</ymax></bndbox></object>"
        for name, x, y in scene
    )
    size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
    return f"<annotation>{size}{objects}</annotation>"


def write_voc(labels, images, scenes=SCENES):
    write_images(images, scenes)
    for stem, scene in scenes.items():
        write(labels / f"{stem}.xml", voc(scene))


def scenes_of(dataset):
    """The inverse of the writers."""
    scenes = {}
    for sample in dataset.samples:
        scenes[sample.path.stem] = scene = []
        for class_id, box in zip(sample.truth.class_ids, sample.truth.boxes.round(1), strict=True):
            assert (box[2:] - box[:2]).tolist() == [SIDE, SIDE]
            scene.append((dataset.class_names[class_id], *box[:2].tolist()))
    return scenes
