"""The same frames scored by pycocotools, and random frames to score."""

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from uw_detector import Detections


def random_frame(rng, classes=3, strays=10, crowds=0.15):
    """Overlapping boxes on a coarse grid with few distinct scores, so that ties are common."""

    def boxes(count):
        corners = rng.integers(0, 8, (count, 2)) * 8
        return np.c_[corners, corners + rng.choice([16, 32, 40, 96, 104], (count, 1))]

    count = rng.integers(0, 9)
    labels = Detections(boxes(count), rng.random(count) >= crowds, rng.integers(0, classes, count))
    copied = rng.integers(0, count or 1, 2 * count)
    near = labels.boxes[copied] + rng.integers(-1, 2, (len(copied), 4)) * 4
    class_ids = np.r_[labels.class_ids[copied], rng.integers(0, classes, strays)]
    scores = rng.integers(1, 50, len(class_ids)) / 50
    return labels, Detections(np.r_[near, boxes(strays)], scores, class_ids)


def pycocotools_scores(truths, found, classes, areas=None):
    def load(frames, areas):
        annotations = []
        for image_id, frame in enumerate(frames):
            for row, (x1, y1, x2, y2) in enumerate(frame.boxes.tolist()):
                annotations.append(
                    {
                        "id": len(annotations) + 1,
                        "image_id": image_id,
                        "category_id": int(frame.class_ids[row]),
                        "bbox": [x1, y1, x2 - x1, y2 - y1],
                        "area": areas[image_id][row] if areas else (x2 - x1) * (y2 - y1),
                        "score": float(frame.scores[row]),
                        "iscrowd": int(frame.scores[row] == 0),
                    }
                )
        coco = COCO()
        coco.dataset = {
            "images": [{"id": index} for index in range(len(frames))],
            "categories": [{"id": index} for index in range(classes)],
            "annotations": annotations,
        }
        coco.createIndex()
        return coco

    evaluation = COCOeval(load(truths, areas), load(found, None), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation
