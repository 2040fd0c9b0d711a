"""The training frames, decoded once and held where the augmentation runs."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import torch
from tqdm import tqdm

from uw_detector.datasets import Sample
from uw_detector.datasets.held_out import image_key
from uw_detector.detections import Detections
from uw_detector.imaging.files import read_image
from uw_detector.imaging.letterbox import scaled_shape
from uw_detector.support.arrays import Array, Image
from uw_detector.training.sets import TrainingSet, shares

READ_AHEAD = 64


def _read_scaled(sample: Sample, long_side: int) -> tuple[Image, Detections, int]:
    image = read_image(sample.path)
    height, width = image.shape[:2]
    rows, columns = scaled_shape(height, width, long_side / max(height, width))
    method = cv2.INTER_AREA if columns < width else cv2.INTER_LINEAR
    scaled = np.asarray(cv2.resize(image, (columns, rows), interpolation=method), np.uint8)
    labels = sample.labels
    return (
        scaled,
        labels.with_boxes(labels.boxes * ([columns / width, rows / height] * 2)),
        image_key(image),
    )


class FrameBank:
    """All pixels in one P x 3 tensor (BGR), and all labels in flat arrays.

    The pixels go to the GPU if they fit in half of its free memory. Otherwise they are mapped
    from a nameless file in `folder`, so that a data set may be larger than the memory.
    """

    def __init__(
        self, sets: Sequence[TrainingSet], long_side: int, device: torch.device, folder: Path
    ) -> None:
        samples = [sample for one in sets for sample in one.train.samples]
        sizes, labels = [], []
        self.keys: set[int] = set()
        with (
            tempfile.TemporaryFile(dir=folder) as file,
            ThreadPoolExecutor() as pool,
            tqdm(total=len(samples), desc="Reading", unit="frame", disable=None) as bar,
        ):
            for start in range(0, len(samples), READ_AHEAD):
                chunk = samples[start : start + READ_AHEAD]
                for image, truth, key in pool.map(lambda one: _read_scaled(one, long_side), chunk):
                    file.write(image.data)
                    sizes.append(image.shape[1::-1])
                    labels.append(truth)
                    self.keys.add(key)
                bar.update(len(chunk))
            file.flush()
            self._mapped = np.asarray(np.memmap(file, np.uint8, "r+")).reshape(-1, 3)
        self.pixels = torch.from_numpy(self._mapped)
        if device.type == "cuda" and self.pixels.numel() < torch.cuda.mem_get_info(device)[0] / 2:
            self.pixels = self.pixels.to(device)
        self.sizes: Array = np.array(sizes)  # frames x (width, height)
        areas = self.sizes.prod(axis=1)
        self.first_pixel = areas.cumsum() - areas
        self.label_counts = np.array([len(truth) for truth in labels])
        self.first_label = self.label_counts.cumsum() - self.label_counts
        self.boxes = np.concatenate([truth.boxes for truth in labels])
        self.class_ids = np.concatenate([truth.class_ids for truth in labels])
        self.crowd = np.concatenate([truth.scores == 0 for truth in labels])
        self.label_frames = np.repeat(np.arange(len(labels)), self.label_counts)
        self.set_ids = np.repeat(np.arange(len(sets)), [len(one.train.samples) for one in sets])
        self.listed = np.array([one.listed for one in sets])
        self.shares = shares(sets)

    def __len__(self) -> int:
        return len(self.sizes)

    def frame(self, index: int) -> Image:
        (width, height), first = self.sizes[index], self.first_pixel[index]
        return self._mapped[first : first + width * height].reshape(height, width, 3)
