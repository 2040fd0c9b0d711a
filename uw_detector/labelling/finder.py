"""Finds things by their names, with an open-vocabulary detector from Hugging Face."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForZeroShotObjectDetection, AutoProcessor

from uw_detector.backends.devices import torch_device
from uw_detector.detections import Detections
from uw_detector.errors import UwDetectorError, first_line
from uw_detector.imaging.files import shrunk
from uw_detector.model.selection import suppress
from uw_detector.support.arrays import Image

THRESHOLD, NMS_IOU = 0.1, 0.3
LONG_SIDE = 1280  # more than any of these models looks at
FAMILIES = ("owlvit", "owlv2")


class Finder:
    def __init__(
        self, model: str, names: Sequence[str], device: str, threshold: float | None
    ) -> None:
        self._device = torch_device(device)
        self._prompts = [[f"a photo of a {name.replace('_', ' ')}" for name in names]]
        self._threshold = THRESHOLD if threshold is None else threshold
        source = str(Path(model).expanduser())
        try:
            self._processor = AutoProcessor.from_pretrained(source, trust_remote_code=False)
            self._model = AutoModelForZeroShotObjectDetection.from_pretrained(
                source, use_safetensors=True, trust_remote_code=False
            )
        except (OSError, ValueError) as error:
            raise UwDetectorError(
                f"cannot load {model}: {first_line(error)} --find-model names another, or a folder"
            ) from error
        if (family := self._model.config.model_type) not in FAMILIES:
            raise UwDetectorError(f"{model} is a {family}: --find-model takes OWLv2 or OWL-ViT")
        self._model.to(self._device).eval()

    def __call__(self, bgr: Image) -> Detections:
        height, width = bgr.shape[:2]
        rgb = np.ascontiguousarray(shrunk(bgr, LONG_SIDE)[..., ::-1])
        inputs = self._processor(
            text=self._prompts, images=rgb, truncation=True, return_tensors="pt"
        )
        with torch.inference_mode():
            outputs = self._model(**inputs.to(self._device))
        (found,) = self._processor.post_process_grounded_object_detection(
            outputs, threshold=self._threshold, target_sizes=[(height, width)]
        )
        boxes, scores, class_ids = (
            found[key].cpu().numpy() for key in ("boxes", "scores", "labels")
        )
        boxes = np.clip(boxes, 0, (width, height) * 2)
        visible = (boxes[:, 2:] - boxes[:, :2] > 1).all(axis=1)
        return suppress(Detections(boxes, scores, class_ids)[visible], NMS_IOU)
