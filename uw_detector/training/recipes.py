"""How to train: our recipe, and each paper's."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

EASY_CENTRED = 0.7
# The scales spread early, since other input sizes score badly until they have.
FULL_SCALE_FROM = 0.1  # strength
EASED = ("upside_down", "mixup", "water", "pasted", "decoys", "suspended", "text", "compression")
WIDE_MOSAIC = 0.5  # in wide crops, of the usual share


@dataclass(frozen=True)
class Augmentation:
    """Each figure but `scale` is the share of crops that get the change.

    A checkpoint that lacks a figure takes its default, so a new one must default to 0.
    """

    scale: tuple[float, float] = (0.3, 2.0)  # of the frame at the training input size
    mosaic: float = 0.9
    object_centred: float = 0.3  # on an object, with all classes equally likely
    upside_down: float = 0.25
    mixup: float = 0.12
    water: float = 0.8
    hot_spot: float = 0  # among the crops whose water changes
    pasted: float = 0  # an object from another frame
    decoys: float = 0
    suspended: float = 0  # marine snow, bubbles or laser dots
    text: float = 0
    black_border: float = 0
    compression: float = 0
    wide: float = 0  # of the steps: crops of twice the side, so that large objects fit

    def eased(self, strength: float) -> Augmentation:
        """At strength 0, plain crops full of objects, from which a new network learns fastest."""
        spread = (1 + min(strength / FULL_SCALE_FROM, 1)) / 2
        low, high = (bound**spread for bound in self.scale)
        return replace(
            self,
            scale=(low, high),
            object_centred=EASY_CENTRED + strength * (self.object_centred - EASY_CENTRED),
            **{name: strength * getattr(self, name) for name in EASED},
        )

    def calmed(self) -> Augmentation:
        """Closer to real frames, for the end of a run."""
        return replace(self, mosaic=self.mosaic / 3, upside_down=0, mixup=0)

    def widened(self) -> Augmentation:
        low, high = self.scale
        return replace(self, scale=(min(2 * low, 1), 2 * high), mosaic=WIDE_MOSAIC * self.mosaic)


@dataclass(frozen=True)
class Recipe:
    epochs: int = 300  # an epoch is as many crops as there are frames
    batch: int = 16  # per process
    crop: int = 384
    hurried_crop: int = 224  # on a CPU and against the clock, where more steps count for more
    optimizer: str = "muon"
    learning_rate: float = 0.005
    momentum: float = 0.9
    weight_decay: float = 0.05
    warm_up: float = 0.02  # share of the run
    easy_epochs: int = 40  # over which the augmentation grows to its full strength, from nothing
    # The one-to-one head teaches the features nothing, so it waits for this share of the run.
    one_to_one_from: float = 0.85
    calm_ending: float = 0.1  # share of the run
    final_rate: float = 0.01  # as a multiple of the learning rate
    augmentation: Augmentation = Augmentation(
        object_centred=0.5,
        hot_spot=0.25,
        pasted=0.12,
        decoys=0.15,
        suspended=0.15,
        text=0.2,
        black_border=0.4,
        compression=0.1,
        wide=0.1,
    )

    def rate_at(self, progress: float) -> float:
        rise = min(1.0, 0.01 + progress / self.warm_up)
        return self.learning_rate * rise * (1 - progress * (1 - self.final_rate))

    def crops_at(self, progress: float, epoch: float, step: int) -> tuple[int, int, Augmentation]:
        """How many crops a step has, their side, and what is done to them."""
        now = self.augmentation
        if epoch < self.easy_epochs:
            now = now.eased(epoch / self.easy_epochs)
        if progress > 1 - self.calm_ending:
            now = now.calmed()
        # By the step's number, so that every process of a team takes as long.
        if int((step + 1) * now.wide) > int(step * now.wide):
            return max(self.batch // 4, 1), 2 * self.crop, now.widened()
        return self.batch, self.crop, now


def average_decay(step: int) -> float:
    """The weight average's decay: it spans the last 5% or so of the steps so far."""
    return min(math.exp(-20 / (step + 1)), 0.9999)


_PAPER = Recipe(
    crop=640,
    hurried_crop=640,
    learning_rate=0.01,
    momentum=0.937,
    weight_decay=0.0005,
    warm_up=0.01,
    easy_epochs=0,
    one_to_one_from=0,
    calm_ending=0,
    augmentation=Augmentation((0.5, 1.5), 1, object_centred=0, upside_down=0, mixup=0, water=0),
)
RECIPES = {
    "default": Recipe(),
    "bse-paper": replace(_PAPER, optimizer="sgd", epochs=300),
    "emr-paper": replace(_PAPER, optimizer="adamw", epochs=200),
}
