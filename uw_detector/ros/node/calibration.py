"""A camera_calibration YAML file as a CameraInfo."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import yaml
from sensor_msgs.msg import CameraInfo

from uw_detector.errors import UwDetectorError, first_line

MATRICES = {
    "k": ("camera_matrix", 9),
    "r": ("rectification_matrix", 9),
    "p": ("projection_matrix", 12),
}


def read_calibration(name: str) -> CameraInfo:
    path = Path(name.removeprefix("file://")).expanduser()
    try:
        file = yaml.safe_load(path.read_bytes())
        info = CameraInfo(width=int(file["image_width"]), height=int(file["image_height"]))
        info.distortion_model = str(file.get("distortion_model") or "plumb_bob")
        info.d = _numbers(file["distortion_coefficients"])
        for field, (key, count) in MATRICES.items():
            if len(values := _numbers(file[key])) != count:
                raise ValueError(f"its {key} does not have {count} numbers")
            setattr(info, field, values)
    except (OSError, yaml.YAMLError, ValueError, AssertionError) as error:
        raise UwDetectorError(f"cannot use the calibration {path}: {first_line(error)}") from error
    except (KeyError, TypeError) as error:
        lack = f": it lacks {error}" if isinstance(error, KeyError) else ""
        raise UwDetectorError(f"{path} is not a camera calibration file{lack}") from error
    return info


def _numbers(matrix: Any) -> list[float]:
    return [float(value) for value in matrix["data"]]  # YAML takes 1e-05 for text
