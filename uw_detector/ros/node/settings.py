"""The node's parameters, each declared once: type, default, range and description."""

from __future__ import annotations

import re
from array import array
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar

from uw_detector import options
from uw_detector.errors import UwDetectorError
from uw_detector.video.names import check_stream, is_stream, without_secrets

T = TypeVar("T")
MODELS_OWN = -1.0
RELIABLE, BEST_EFFORT = "reliable", "best_effort"
NO_POSITION, DEPTH, RANGE = "none", "depth", "range"
NOT_GIVEN = -1.0
TYPE_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


@dataclass(frozen=True)
class Declaration:
    description: str
    low: float | None = None
    high: float | None = None
    step: int = 0
    choices: tuple[str, ...] = ()
    read_only: bool = False
    reloads: bool = False  # a change loads the model again


def _parameter(default: T, description: str, *limits: Any, **more: Any) -> T:
    return field(default=default, metadata={"ros": Declaration(description, *limits, **more)})


@dataclass(frozen=True)
class Settings:
    """One value for each parameter. Lists are text with commas, as ROS has no empty list."""

    model: str = _parameter(
        options.DEFAULT_MODEL, "A shipped model's name, or the path of a model file.", reloads=True
    )
    backend: str = _parameter(
        options.AUTO,
        "The runtime. auto takes the fastest that is installed.",
        choices=options.BACKENDS,
        reloads=True,
    )
    device: str = _parameter(
        options.AUTO,
        "auto, cpu, cuda[:N], tensorrt[:N] or npu. A named device that is missing is an error.",
        reloads=True,
    )
    precision: str = _parameter(
        options.AUTO, "The model's arithmetic.", choices=options.PRECISIONS, reloads=True
    )
    threads: int = _parameter(
        0, "CPU threads. 0 gives one to each fast core.", 0, options.MAX_THREADS, reloads=True
    )
    input_size: int = _parameter(
        0,
        "The long side of the network's input, in pixels, from 64. 0 takes the model's own.",
        0,
        options.MAX_INPUT_SIZE,
        options.INPUT_SIZE_STEP,
    )
    score_threshold: float = _parameter(
        MODELS_OWN, "The lowest score reported, from 0 to 1. -1 takes the model's own.", -1.0, 1.0
    )
    class_thresholds: str = _parameter(
        "", "Thresholds for single classes, such as echinus=0.5, scallop=0.2."
    )
    classes: str = _parameter("", "The only classes reported, such as echinus, starfish.")
    tiles: str = _parameter(
        options.AUTO,
        "Also look in tiles, for small animals. auto does in stills above 10 megapixels.",
        choices=options.TILES,
    )
    cameras: str = _parameter(
        "",
        "Several cameras, such as front=udp://0.0.0.0:5600, down=/down/image_raw.",
        read_only=True,
    )
    stream: str = _parameter(
        "", "In place of a topic: udp://ADDRESS:PORT, rtsp://... or an SDP file.", read_only=True
    )
    calibration: str = _parameter("", "A stream's camera calibration file.", read_only=True)
    calibrations: str = _parameter(
        "", "calibration for single cameras, such as front=/data/front.yaml.", read_only=True
    )
    frame_id: str = _parameter(
        "",
        "The camera's optical frame, for a stream or in place of its images' own.",
        read_only=True,
    )
    frame_ids: str = _parameter(
        "", "frame_id for single cameras, such as front=bow_optical.", read_only=True
    )
    reliability: str = _parameter(
        options.AUTO,
        "The image subscription's QoS. auto follows the publishers.",
        choices=(options.AUTO, RELIABLE, BEST_EFFORT),
    )
    max_rate: float = _parameter(
        0.0, "The most frames taken from each camera in a second. 0 sets no cap.", 0.0, 1000.0
    )
    reduce_jpeg: bool = _parameter(
        True, "Decode a JPEG at 1/2, 1/4 or 1/8 size when that still covers input_size."
    )
    camera_timeout: float = _parameter(
        1.5, "Seconds without a frame before a camera counts as silent.", 0.1, 3600.0
    )
    annotated_size: int = _parameter(
        0, "The annotated image's longest side, in pixels. 0 keeps the camera's size.", 0, 16384
    )
    jpeg_quality: int = _parameter(70, "The annotated JPEG's quality.", 1, 100)
    tracking: bool = _parameter(False, "Give each animal an id that lasts, and count them.")
    position: str = _parameter(
        NO_POSITION,
        "Where positions in metres come from: a depth image, or an altimeter's range.",
        choices=(NO_POSITION, DEPTH, RANGE),
    )
    target_frame: str = _parameter(
        "", "A fixed frame, such as map, for positions and for the list of animals."
    )
    transform_timeout: float = _parameter(
        1.0, "The most seconds that a frame's positions wait for a transform.", 0.0, 10.0
    )
    revisit_distance: float = _parameter(
        options.REVISIT_DISTANCE, "Metres within which a later find is the same animal.", 0.0, 2.0
    )
    navigation_drift: float = _parameter(
        options.NAVIGATION_DRIFT, "The most drift, as a share of the distance travelled.", 0.0, 1.0
    )
    camera_info_topic: str = _parameter(
        "", "The calibration's topic. Empty finds it below or beside the image.", read_only=True
    )
    camera_info_topics: str = _parameter(
        "", "camera_info_topic for single cameras, such as front=/bow/info.", read_only=True
    )
    camera_tilt: float = _parameter(
        NOT_GIVEN,
        "Degrees below the horizon, for range with no target_frame. -1 is not given.",
        -1.0,
        90.0,
    )
    camera_tilts: str = _parameter("", "camera_tilt for single cameras, such as front=30, down=90.")
    range_offset: float = _parameter(
        0.0, "The camera's height above the altimeter, in metres.", -10.0, 10.0
    )
    range_offsets: str = _parameter("", "range_offset for single cameras, such as front=0.15.")
    range_timeout: float = _parameter(
        options.RANGE_TIMEOUT, "The most seconds between a frame and its range.", 0.0, 10.0
    )
    depth_timeout: float = _parameter(
        0.1, "The most seconds between a frame and its depth image.", 0.0, 10.0
    )
    range_error: float = _parameter(
        options.RANGE_ERROR, "A range's or depth's standard deviation, as a share of it.", 0.0, 1.0
    )
    tilt_error: float = _parameter(
        options.TILT_ERROR, "The standard deviation of pitch and roll, in degrees.", 0.0, 45.0
    )
    autostart: bool = _parameter(
        True, "Configure and activate at start-up, and exit if that fails.", read_only=True
    )

    def changed(self, values: Mapping[str, object]) -> Settings:
        """A copy with other values, each checked."""
        checked: dict[str, Any] = {name: _checked(name, value) for name, value in values.items()}
        settings = replace(self, **checked)
        if MODELS_OWN < settings.score_threshold < 0:
            raise UwDetectorError("score_threshold must be from 0 to 1, or -1 for the model's own")
        settings.tuning()
        for camera, source in settings.camera_topics().items():
            settings.mounting(camera)
            settings.optics(camera)
            settings.of_camera("camera_info_topic", camera)
            if settings.stream or is_stream(source):
                check_stream(source)
        return settings

    @property
    def follows_animals(self) -> bool:
        return self.tracking or bool(self.target_frame)

    def shown(self, name: str) -> Any:
        """A value as other nodes may read it."""
        value = getattr(self, name)
        if name in ("stream", "cameras") and without_secrets(value) != value:
            return ", ".join(map(without_secrets, _items(value) if name == "cameras" else [value]))
        return value

    def loading(self) -> dict[str, Any]:
        """Detector's keywords that choose and load the model."""
        return {name: getattr(self, name) for name, it in DECLARATIONS.items() if it.reloads}

    def tuning(self) -> dict[str, Any]:
        """The keywords of `Detector.tuned`."""
        try:
            thresholds = {name: float(value) for name, value in _pairs(self.class_thresholds)}
        except ValueError:
            raise UwDetectorError(
                "class_thresholds must read like 'echinus=0.5, scallop=0.2', "
                f"not {self.class_thresholds!r}"
            ) from None
        return {
            "input_size": self.input_size or None,
            "score_threshold": None if self.score_threshold == MODELS_OWN else self.score_threshold,
            "class_thresholds": thresholds,
            "classes": _items(self.classes),
            "tiles": self.tiles,
        }

    def mounting(self, camera: str) -> tuple[float, float]:
        """A camera's tilt, and its height above the altimeter."""
        tilt = self.of_camera("camera_tilt", camera)
        if tilt < 0 and self.position == RANGE and not self.target_frame:
            raise UwDetectorError(
                "position:=range needs camera_tilt, from 0 (level) to 90 (straight down), "
                "or a target_frame"
            )
        return tilt, self.of_camera("range_offset", camera)

    def optics(self, camera: str) -> tuple[str, str]:
        """A stream's frame, and its calibration file if it has one."""
        frame_id = self.of_camera("frame_id", camera) or f"{camera or 'camera'}_optical_frame"
        return frame_id, self.of_camera("calibration", camera)

    def of_camera(self, name: str, camera: str) -> Any:
        text, kind = getattr(self, f"{name}s"), type(getattr(self, name))
        try:
            values = {key: _checked(name, kind(value)) for key, value in _pairs(text)}
        except ValueError:
            raise UwDetectorError(f"{name}s must read like 'front=0.5', not {text!r}") from None
        if unknown := values.keys() - self.camera_topics().keys():
            raise UwDetectorError(f"{name}s names {min(unknown)!r}, which is not in cameras")
        return values.get(camera, getattr(self, name))

    def camera_topics(self) -> dict[str, str]:
        """Each camera's image topic or stream, by its name. A sole camera has the empty name."""
        if self.stream and self.cameras:
            raise UwDetectorError("give either stream or cameras, which may hold streams too")
        pairs = _pairs(self.cameras)
        topics = {name: topic or f"{name}/image" for name, topic in pairs}
        if len(topics) < len(pairs) or not all(re.fullmatch(r"[A-Za-z]\w*", n) for n in topics):
            raise UwDetectorError(
                "cameras must read like 'front=/front/image_raw, down=/down/image_raw', "
                f"with each name once, not {without_secrets(self.cameras)!r}"
            )
        return topics or {"": self.stream.strip() or "image"}


DECLARATIONS: dict[str, Declaration] = {it.name: it.metadata["ros"] for it in fields(Settings)}


def _items(text: str) -> list[str]:
    """A launch argument stays text, even if it was typed as a YAML list or mapping."""
    return [item for part in re.split("[,;]", text) if (item := part.strip(" \t\n[]{}'\""))]


def _pairs(text: str) -> list[tuple[str, str]]:
    halves = ([*re.split(":=|:(?!//)|=", item, maxsplit=1), ""] for item in _items(text))
    return [(name.strip(" '\""), value.strip(" '\"")) for name, value, *_ in halves]


def _checked(name: str, value: Any) -> Any:
    """`value` in the parameter's own type. YAML makes 10 an integer and [a, b] a list."""
    if name not in DECLARATIONS:
        raise UwDetectorError(f"there is no parameter {name}")
    declared, kind = DECLARATIONS[name], type(getattr(Settings, name))
    if kind is float and type(value) is int:
        value = float(value)
    elif kind is str and isinstance(value, list | array) and all(type(v) is str for v in value):
        value = ", ".join(value)
    if type(value) is not kind:
        raise UwDetectorError(f"{name} must be {TYPE_NAMES[kind]}, not {value!r}")
    if declared.choices:
        value = value.strip().lower()
        if value not in declared.choices:
            choices = ", ".join(declared.choices)
            raise UwDetectorError(f"{name} must be one of {choices}, not {value!r}")
    if declared.low is not None:
        off_step = declared.step and value % declared.step
        if off_step or not declared.low <= value <= declared.high:
            multiple = f"a multiple of {declared.step} " if declared.step else ""
            raise UwDetectorError(
                f"{name} must be {multiple}from {declared.low:g} to {declared.high:g}, not {value}"
            )
    return value
