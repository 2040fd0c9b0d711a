"""Image in, Detections out."""

from __future__ import annotations

import copy
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache, partial
from numbers import Integral
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

import numpy as np

from uw_detector import options
from uw_detector.backends import Backend
from uw_detector.backends.choice import open_backend
from uw_detector.class_names import class_index
from uw_detector.detections import Detections
from uw_detector.errors import UwDetectorError, explain_missing_module, first_line
from uw_detector.imaging.letterbox import Letterbox
from uw_detector.model.catalog import find_model
from uw_detector.model.codec import codec_of
from uw_detector.model.tiles import SURE, detect_in_tiles
from uw_detector.support.arrays import Floats, Image

FRAME_SHAPES_KEPT = 8


class StageTimes(NamedTuple):
    """Seconds spent on one frame."""

    preprocess: float
    inference: float
    postprocess: float


class Detector:
    """A loaded model. Threads may share it; their calls take turns.

    `input_size` is the long side of the network's input. It and `score_threshold` default to the
    model's own, and `class_thresholds` overrides that by class name. `classes`, if given, are
    the only ones reported. With `threads=0`, each fast core gets one. `tiles` is auto, which
    also looks at a still of more than 10 megapixels in tiles, always or never.
    """

    def __init__(
        self,
        model: str | Path = options.DEFAULT_MODEL,
        *,
        backend: str = options.AUTO,
        device: str = options.AUTO,
        precision: str = options.AUTO,
        threads: int = 0,
        input_size: int | None = None,
        score_threshold: float | None = None,
        class_thresholds: Mapping[str, float] | None = None,
        classes: Iterable[str] = (),
        tiles: str = options.AUTO,
    ) -> None:
        files = find_model(model)
        if input_size is not None:
            check_input_size(input_size)

        def try_out(candidate: Backend) -> None:
            """Shows now, not mid-dive, whether the model runs, and readies it for 16:9 frames."""
            self._attach(candidate, str(model))
            self._tune(input_size)
            self(np.zeros((9, 16, 3), np.uint8))

        with _loading(model):
            open_backend(files, backend, device, precision, threads, try_out)
        self._tune(input_size, score_threshold, class_thresholds, classes, tiles)

    @classmethod
    def from_backend(cls, backend: Backend, model: str) -> Detector:
        """A detector, with default settings, on a network that is already in memory."""
        detector = cls.__new__(cls)
        detector._attach(backend, model)
        detector._tune(None)
        return detector

    def tuned(
        self,
        *,
        input_size: int | None = None,
        score_threshold: float | None = None,
        class_thresholds: Mapping[str, float] | None = None,
        classes: Iterable[str] = (),
        tiles: str = options.AUTO,
    ) -> Detector:
        """A second detector on the same loaded model. Settings left out take their defaults."""
        other = copy.copy(self)
        other._tune(input_size, score_threshold, class_thresholds, classes, tiles)
        return other

    def __call__(self, bgr: Image) -> Detections:
        """The objects in an H x W x 3 uint8 image, best first, in its own pixels."""
        return self.timed(bgr)[0]

    def timed(self, bgr: Image, video: bool = False) -> tuple[Detections, StageTimes]:
        """A frame of `video` is no still, however large."""
        _check_image(bgr)
        if not self.uses_tiles(bgr.shape[1], bgr.shape[0], video):
            return self._look(bgr, self._thresholds)
        start, stages = perf_counter(), []
        thresholds = np.where(self._reported, np.minimum(self._thresholds, SURE), 1)

        def detect(piece: Image) -> Detections:
            found, times = self._look(piece, thresholds.astype(np.float32))
            stages.append(times)
            return found

        tile = self._codec.fixed_shape or (self.input_size, self.input_size)
        found = detect_in_tiles(bgr, tile, detect, self._thresholds)
        before, during, _ = np.sum(stages, axis=0).tolist()
        return found, StageTimes(before, during, perf_counter() - start - before - during)

    @property
    def video_side(self) -> int | None:
        """The long side to which a frame of video may be reduced without loss, if any."""
        return None if self.tiles == options.ALWAYS else self.input_size

    def uses_tiles(self, width: int, height: int, video: bool = False) -> bool:
        is_large_still = width * height > options.LARGE_STILL and not video
        return self.tiles == options.ALWAYS or (self.tiles == options.AUTO and is_large_still)

    def __str__(self) -> str:
        backend = self.backend
        return (
            f"{self.model} on {backend.name} ({backend.device}, {backend.precision}) "
            f"at input size {self.input_size}"
        )

    def _look(self, bgr: Image, thresholds: Floats) -> tuple[Detections, StageTimes]:
        with self._lock:
            start = perf_counter()
            letterbox = self._letterbox_for(bgr.shape[:2])
            canvas = letterbox.fit(bgr)
            tensor = self._codec.encode(canvas)
            encoded = perf_counter()
            outputs = self.backend(tensor)
            inferred = perf_counter()
            found = self._codec.decode(outputs, canvas.shape[:2], thresholds)
        boxes = letterbox.to_frame(found.boxes)
        visible = (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
        found = found.with_boxes(boxes)[visible & self._reported[found.class_ids]]
        return found, StageTimes(encoded - start, inferred - encoded, perf_counter() - inferred)

    def _attach(self, backend: Backend, model: str) -> None:
        self.model = model
        self.backend = backend
        self._codec = codec_of(backend.signature)
        self.class_names = self._codec.class_names
        self._lock = threading.Lock()

    def _tune(
        self,
        input_size: int | None,
        score_threshold: float | None = None,
        class_thresholds: Mapping[str, float] | None = None,
        classes: Iterable[str] = (),
        tiles: str = options.AUTO,
    ) -> None:
        codec, names = self._codec, self.class_names
        if tiles not in options.TILES:
            raise UwDetectorError(f"tiles must be one of {', '.join(options.TILES)}, not {tiles!r}")
        self.tiles = tiles
        input_size = codec.input_size if input_size is None else input_size
        check_input_size(input_size)
        self.input_size = max(codec.fixed_shape) if codec.fixed_shape else int(input_size)
        self.score_threshold = _checked_threshold(
            codec.score_threshold if score_threshold is None else score_threshold
        )
        self._thresholds = np.full(len(names), self.score_threshold, np.float32)
        self.class_thresholds = dict(class_thresholds or {})
        for name, threshold in self.class_thresholds.items():
            self._thresholds[class_index(name, names)] = _checked_threshold(threshold)
        wanted = [classes] if isinstance(classes, str) else classes
        chosen = [class_index(name, names) for name in wanted]
        self._reported = np.isin(range(len(names)), chosen or range(len(names)))
        # An unwanted class must not use up the places in the list of detections.
        self._thresholds[~self._reported] = 1
        self._letterbox_for = lru_cache(FRAME_SHAPES_KEPT)(
            partial(
                Letterbox,
                input_size=self.input_size,
                stride=codec.stride,
                fixed_shape=codec.fixed_shape,
                centred=codec.centred,
            )
        )


@contextmanager
def _loading(model: str | Path) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise UwDetectorError(explain_missing_module(error)) from error
    except Exception as error:  # each runtime has exception types of its own
        raise UwDetectorError(f"cannot load the model {model}: {first_line(error)}") from error


def check_input_size(size: int, what: str = "input size") -> None:
    low, high, step = options.MIN_INPUT_SIZE, options.MAX_INPUT_SIZE, options.INPUT_SIZE_STEP
    if not isinstance(size, Integral) or not low <= size <= high or size % step:
        raise UwDetectorError(
            f"the {what} must be a multiple of {step} from {low} to {high}, not {size!r}"
        )


def _checked_threshold(threshold: float) -> float:
    if not 0 <= threshold <= 1:
        raise UwDetectorError(f"a score threshold must be from 0 to 1, not {threshold}")
    return threshold


def _check_image(image: object) -> None:
    if not isinstance(image, np.ndarray):
        raise UwDetectorError(f"an image must be a NumPy array, not {type(image).__name__}")
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
        raise UwDetectorError(
            f"an image must be H x W x 3 uint8 (BGR), not {image.shape} {image.dtype}"
        )
