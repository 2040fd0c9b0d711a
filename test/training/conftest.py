import json

import cv2
import numpy as np
import pytest

COLOURS = {"crab": (40, 40, 230), "urchin": (230, 40, 40)}


def write_shapes(folder, splits, names=tuple(COLOURS), lefts=(0, 64), **marks):
    """A data set in DUO's layout: red and blue rectangles on a green ground.

    Only the first `len(names)` colours are labelled.
    """
    random = np.random.default_rng(0)
    (folder / "annotations").mkdir(parents=True)
    for split, count in splits.items():
        (folder / "images" / split).mkdir(parents=True)
        images, labels = [], []
        for index in range(count):
            image = random.integers((0, 90, 0), (40, 130, 40), (72, 128, 3)).astype(np.uint8)
            for left in lefts:
                x, y, w, h = random.integers((2, 2, 14, 14), (30, 36, 32, 32)).tolist()
                kind = int(random.integers(2))
                image[y : y + h, left + x : left + x + w] = list(COLOURS.values())[kind]
                label = {"image_id": index, "category_id": kind, "bbox": [left + x, y, w, h]}
                if kind < len(names):
                    labels.append({"id": len(labels), **label, **marks})
            cv2.imwrite(str(folder / "images" / split / f"{index:03}.png"), image)
            images.append({"id": index, "file_name": f"{index:03}.png", "width": 128, "height": 72})
        categories = [{"id": index, "name": name} for index, name in enumerate(names)]
        coco = {"images": images, "annotations": labels, "categories": categories}
        (folder / "annotations" / f"instances_{split}.json").write_text(json.dumps(coco))
    return folder


@pytest.fixture
def shape_set(tmp_path):
    return lambda name, frames, **how: write_shapes(
        tmp_path / name, {"train": frames, "val": 4}, **how
    )


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    return write_shapes(tmp_path_factory.mktemp("shapes"), {"train": 32, "val": 6})


@pytest.fixture(scope="session")
def shapes_without_val(tmp_path_factory):
    return write_shapes(tmp_path_factory.mktemp("shapes"), {"train": 90, "test": 3})
