"""Turns a data set into a bag that can be scored alone."""

from __future__ import annotations

import logging
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from uw_detector.datasets import Sample
from uw_detector.errors import UwDetectorError
from uw_detector.imaging.compressed import JPEG, decode_compressed
from uw_detector.imaging.files import read_image
from uw_detector.messages import NANOSECONDS, detection_array
from uw_detector.recordings.bag_types import sensor_msgs, std_msgs, vision_msgs
from uw_detector.recordings.bag_writer import bag_writer, make_header
from uw_detector.recordings.bars import progress
from uw_detector.recordings.ground_truth import IMAGE_TOPIC, INFO_TOPIC, TRUTH_TOPIC, FrameInfo
from uw_detector.recordings.recording import DEFAULT_FPS, steady_stamp
from uw_detector.support.arrays import Image

FIRST_STAMP = NANOSECONDS  # a stamp of zero means "unset"

log = logging.getLogger(__name__)


def write_labelled_bag(
    path: Path,
    samples: Collection[Sample],
    class_names: Sequence[str],
    *,
    storage: str = "mcap",
    raw: bool = False,
    fps: float = DEFAULT_FPS,
    left_out: int = 0,
) -> int:
    """Returns the number of frames written."""
    topic = IMAGE_TOPIC if raw else f"{IMAGE_TOPIC}/compressed"
    count = 0
    with bag_writer(path, storage) as write:
        for sample in progress(samples, len(samples), path.name):
            try:
                image = read_image(sample.path)
            except UwDetectorError as error:
                log.warning("Left out: %s", error)
                continue
            stamp = FIRST_STAMP + steady_stamp(count, fps)
            message = _raw(image) if raw else _compressed(image, sample.path.read_bytes())
            message.header = header = make_header(stamp, "camera")
            areas = None if sample.areas is None else sample.areas.tolist()
            info = std_msgs.String()
            info.data = FrameInfo(
                stamp, sample.path.name, list(class_names), areas, len(samples), left_out
            ).to_json()
            truth = detection_array(vision_msgs, header, sample.labels, class_names)
            # A nanosecond apart, so that tools which sort by time keep labels before their image.
            write(INFO_TOPIC, stamp - 2, info)
            write(TRUTH_TOPIC, stamp - 1, truth)
            write(topic, stamp, message)
            count += 1
        if not count:
            raise UwDetectorError("the data set has no image that can be read")
    return count


def _raw(image: Image) -> Any:
    message = sensor_msgs.Image()
    message.height, message.width = image.shape[:2]
    message.encoding, message.step, message.data = "bgr8", message.width * 3, image.reshape(-1)
    return message


def _compressed(image: Image, file: bytes) -> Any:
    """The JPEG file itself if a node would see the same pixels in it, else a PNG."""
    message = sensor_msgs.CompressedImage()
    with suppress(UwDetectorError):
        if file.startswith(JPEG) and np.array_equal(decode_compressed(file), image):
            message.format, message.data = "jpeg", np.frombuffer(file, np.uint8)
            return message
    message.format, message.data = "png", cv2.imencode(".png", image)[1].reshape(-1)
    return message
