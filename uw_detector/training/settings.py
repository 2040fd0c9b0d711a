"""Everything that decides what a training run produces."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from uw_detector.detector import check_input_size
from uw_detector.errors import UwDetectorError
from uw_detector.training.recipes import RECIPES, Recipe

MAX_PIXELS = 256 * 640**2  # in a step, which would take about 100 GB


@dataclass(frozen=True)
class Settings:
    data: Sequence[Path]
    architecture: str | None = None  # by default that of `init`, or else the default model's
    recipe: Recipe = RECIPES["default"]
    minutes: float | None = None  # the run ends here or after its epochs, whichever is first
    input_size: int | None = None  # by default, chosen for `init` and the data
    crop: int | None = None  # by default the recipe's, up to the input size
    init: str | None = None  # a model whose layers to start from
    teacher: str | None = None
    seed: int = 0
    renames: Sequence[tuple[str, str]] = ()  # of the data's classes
    keep_classes: bool = False  # those of `init` that the data lacks

    def __post_init__(self) -> None:
        for name, size in (("input size", self.input_size), ("crop", self.crop)):
            if size is not None:
                check_input_size(size, name)
        amounts = {
            "epochs": self.recipe.epochs,
            "batch": self.recipe.batch,
            "learning rate": self.recipe.learning_rate,
            "minutes": self.minutes,
        }
        for name, amount in amounts.items():
            if amount is not None and not 0 < amount < math.inf:
                raise UwDetectorError(f"{name} must be above zero, not {amount}")
        if self.keep_classes and (self.teacher or not self.init):
            raise UwDetectorError("--keep-classes needs --init, which then is the only teacher")
        crop = self.crop or self.recipe.crop
        if self.recipe.batch * crop**2 > MAX_PIXELS:
            raise UwDetectorError(
                f"a batch of {self.recipe.batch} crops of {crop} pixels is over the "
                f"limit of {MAX_PIXELS // crop**2}: lower --batch or --crop"
            )
        if not 0 <= self.seed < 2**32:
            raise UwDetectorError(f"the seed must be from 0 to {2**32 - 1}, not {self.seed}")
