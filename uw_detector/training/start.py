"""The models that a run starts from and learns from."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from typing import Any

import torch

from uw_detector import options
from uw_detector.backends.weights import load_weights
from uw_detector.class_names import class_matches
from uw_detector.errors import UwDetectorError
from uw_detector.model.catalog import SAFETENSORS, SHIPPED_FOLDER, find_file
from uw_detector.nets.architectures import build_network
from uw_detector.nets.network import Network
from uw_detector.support.files import digest_of
from uw_detector.training.settings import Settings
from uw_detector.training.transfer import copy_layers

log = logging.getLogger(__name__)


class Start:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._files = [
            it and find_file(it, SAFETENSORS) for it in (settings.init, settings.teacher)
        ]
        self._init, self._teacher = (load_weights(it) if it else None for it in self._files)
        self.info = info = self._init[1] if self._init else None
        self.architecture = settings.architecture or (
            info.architecture if info else options.DEFAULT_MODEL
        )
        self.kept_classes = info.class_names if info and settings.keep_classes else ()
        self.training: dict[str, Any] = info.training if info else {}

    def digest(self) -> str:
        """Of the user's own files. A shipped model's name says enough, in any release."""
        return digest_of(it for it in self._files if it and it.parent != SHIPPED_FOLDER)

    def network(self, classes: Sequence[str]) -> Network:
        torch.manual_seed(self._settings.seed)
        network = build_network(self.architecture, len(classes))
        if self._init:
            (source, info), name = self._init, self._settings.init
            share = copy_layers(source, info.class_names, network, classes)
            log.info("%.0f%% of the parameters start from %s", 100 * share, name)
            places = zip(info.class_names, class_matches(info.class_names, classes), strict=True)
            if dropped := ", ".join(it for it, place in places if place < 0):
                log.warning(
                    "Dropped, as the data lacks them: %s. --keep-classes keeps them", dropped
                )
        return network

    def has_heads_for(self, classes: Sequence[str]) -> bool:
        if self.info is None or self.info.architecture != self.architecture:
            return False
        return min(class_matches(classes, self.info.class_names)) >= 0

    def teacher(self, classes: Sequence[str]) -> tuple[Network, list[int]] | None:
        """With outputs in the run's order of classes, and the rows of those that it knows."""
        if (model := self._init if self.kept_classes else self._teacher) is None:
            return None
        source, info = model
        places = class_matches(classes, info.class_names)
        if min(places) < 0 and not self.kept_classes:
            raise UwDetectorError(f"the teacher knows only {', '.join(info.class_names)}")
        teacher = build_network(info.architecture, len(classes))
        copy_layers(source, info.class_names, teacher, classes)
        return teacher, [row for row, place in enumerate(places) if place >= 0]
