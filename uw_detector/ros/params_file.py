"""Reads the detector's part of a ROS parameter file, with no ROS installed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from uw_detector.errors import UwDetectorError
from uw_detector.ros.node.settings import DECLARATIONS

OURS = re.compile(r"(^|/)(uw_detector|\*|\*\*)$")


def read_params_file(name: str) -> dict[str, Any]:
    """What names the node beats what names every node."""
    try:
        sections = dict(_sections(yaml.safe_load(Path(name).expanduser().read_bytes())))
    except (yaml.YAMLError, RecursionError) as error:
        raise UwDetectorError(
            f"{name} is not valid YAML: {' '.join(str(error).split())}"
        ) from error
    ours = sorted(filter(OURS.search, sections), key=lambda it: not it.endswith("*"))
    named = [it for it in ours if not it.endswith("*")]
    if not ours or len(named) > 1:
        found = ", ".join(sections) or "none"
        raise UwDetectorError(
            f"{name} must have ros__parameters for one uw_detector: it has {found}"
        )
    values: dict[str, Any] = {}
    for key, value in (item for section in ours for item in sections[section].items()):
        group, _, member = str(key).partition(".")
        if member or isinstance(value, dict):
            pairs = ({member: value} if member else value).items()
            earlier = [values[group]] if member and group in values else []
            value = ", ".join([*earlier, *(f"{one}={it}" for one, it in pairs)])
        if group in DECLARATIONS and value is not None:
            values[group] = value
    return values


def _sections(tree: Any, path: str = "") -> Iterator[tuple[str, dict[Any, Any]]]:
    for key, value in tree.items() if isinstance(tree, dict) else ():
        if key == "ros__parameters" and isinstance(value, dict):
            yield path, value
        else:
            yield from _sections(value, f"{path}/{str(key).strip('/')}")
