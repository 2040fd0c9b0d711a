"""A run's whole state in one file. See docs/formats.md."""

from __future__ import annotations

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from torch import Tensor

from uw_detector.backends.weights import read_tensors, write_tensors
from uw_detector.errors import UwDetectorError
from uw_detector.model.architecture_names import current_name

METADATA_KEY = "uw_detector_checkpoint"
FORMAT_VERSION = 3
# No option sets these, so a run keeps those that its release gave it.
KEPT_BY_A_RUN = ("augmentation", "easy_epochs", "calm_ending")
DIGESTS = {
    "data": "other labels",
    "pixels": "other images",
    "models": "another --init or --teacher",
}


@dataclass
class RunState:
    identity: dict[str, Any]  # what must be the same to resume
    step: int = 0
    seconds: float = 0.0  # spent training and validating
    loss_sums: list[float] = field(default_factory=lambda: [0.0] * 3)  # since the last row
    curves: list[dict[str, float]] = field(default_factory=list)  # a row per validation


def save_checkpoint(path: Path, state: RunState, tensors: dict[str, Tensor]) -> None:
    record = json.dumps({"format_version": FORMAT_VERSION, **asdict(state)})
    write_tensors(path, tensors, {METADATA_KEY: record})


def load_checkpoint(
    path: Path, identity: dict[str, Any], unstated: Collection[str]
) -> tuple[RunState, dict[str, Tensor]] | None:
    """None for a run of other settings that never took a step. Others keep the `unstated`."""
    tensors, metadata = read_tensors(path)
    if METADATA_KEY not in metadata:
        raise UwDetectorError(f"{path} is not a checkpoint: choose another --out")
    record = json.loads(metadata[METADATA_KEY])
    if (version := record.pop("format_version")) > FORMAT_VERSION:
        raise UwDetectorError(f"{path} is from a newer release: upgrade uw_detector")
    state = RunState(**record)
    state.identity["architecture"] = current_name(state.identity["architecture"], version)
    kept = (*KEPT_BY_A_RUN, *(unstated if state.step else ()))
    # Through JSON, as the stored one went, so that tuples compare equal to lists.
    for name, value in json.loads(json.dumps(identity)).items():
        if name not in kept and state.identity.get(name, value) != value:
            if not state.step:
                return None
            other = DIGESTS.get(name) or f"{name} {state.identity[name]}, not {value}"
            raise UwDetectorError(
                f"{path.parent} holds a run with {other}: "
                "repeat its settings to resume it, or choose another --out"
            )
    return state, tensors
