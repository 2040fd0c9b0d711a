"""A training run, from settings to an exported model."""

from __future__ import annotations

import logging
import math
from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from time import monotonic

import numpy as np
import onnxscript  # noqa: F401 (the export needs it, and must not fail after hours of training)
import torch
from torch import Tensor
from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from uw_detector import options
from uw_detector.backends.weights import load_weights, save_weights
from uw_detector.datasets.held_out import learned_images, packed
from uw_detector.errors import UwDetectorError
from uw_detector.export.onnx_file import export_onnx
from uw_detector.model.info import ModelInfo
from uw_detector.support import memory
from uw_detector.support.files import digest_of
from uw_detector.training.batches import Batch, Batches, drafters_for
from uw_detector.training.checkpoint import RunState, load_checkpoint, save_checkpoint
from uw_detector.training.curves import write_curves
from uw_detector.training.drafts import Order
from uw_detector.training.fitting import input_size_for, recipe_for
from uw_detector.training.frame_bank import FrameBank
from uw_detector.training.learner import Learner
from uw_detector.training.loss import TERMS
from uw_detector.training.recipes import Augmentation, Recipe
from uw_detector.training.sets import load_sets
from uw_detector.training.settings import Settings
from uw_detector.training.start import Start
from uw_detector.training.team import Team, join_team
from uw_detector.training.validation import ENOUGH_OBJECTS, choose_defaults, describe, validate

CHECKPOINT, WEIGHTS, EXPORT = "checkpoint.safetensors", "model.safetensors", "model.onnx"
ALARMS = "picker/alarms"
VALIDATIONS = 10
VALIDATING_SHARE = 0.04  # of a run against the clock
CHECKPOINT_SECONDS = 60
# Reading the loss makes the processor wait for the GPU, so there it is done seldom.
GPU_STEPS_PER_LOOK = 20

log = logging.getLogger(__name__)


def train(
    settings: Settings, out: Path | None = None, device: str = options.AUTO, compiled: bool = False
) -> Path:
    """Trains, or resumes the run that `out` holds. Returns the folder with the results."""
    memory.reuse_freed_blocks(memory.ANY_SIZE)
    with join_team(device) as team, logging_redirect_tqdm():
        run = Run(settings, out, team, compiled)
        try:
            run.learn()
            if team.leads:
                run.finish()
        except (MemoryError, RuntimeError) as error:
            if not (isinstance(error, MemoryError) or "memory" in str(error).lower()):
                raise
            raise UwDetectorError("the memory ran out: lower --batch or --crop") from error
        except OSError as error:
            raise UwDetectorError(
                f"cannot write to {run.folder}: {error.strerror or error}. "
                "The last checkpoint is whole: mend this and repeat the command to resume"
            ) from error
    return run.folder


class Run:
    def __init__(self, settings: Settings, out: Path | None, team: Team, compiled: bool) -> None:
        self._settings, self._team, self._compiled = settings, team, compiled
        start = Start(settings)
        self._sets = load_sets(settings.data, settings.renames, start.kept_classes)
        classes = self._sets[0].train.class_names
        name, self._learned = start.architecture, learned_images(start.training)
        size = settings.input_size or input_size_for(self._sets, start.info)
        recipe = recipe_for(settings, size, team.device.type == "cpu")
        networks = start.network(classes), start.teacher(classes)
        self._learner = Learner(*networks, recipe, team, compiled, start.has_heads_for(classes))
        self._epochs_per_step = (
            recipe.batch * team.size / sum(len(one.train.samples) for one in self._sets)
        )
        self._steps = math.ceil(round(recipe.epochs / self._epochs_per_step, 6))
        self.folder = out or Path("runs", name)
        identity = {
            "architecture": name,
            "data": " ".join(one.fingerprint for one in self._sets),
            **asdict(recipe),
            "input_size": size,
            **{key: getattr(settings, key) for key in ("minutes", "seed")},
            # File names alone: a model that is passed on should not show anyone's folders.
            "init": settings.init and Path(settings.init).name,
            "teacher": settings.teacher and Path(settings.teacher).name,
            "processes": team.size,
            "models": start.digest(),
            "pixels": digest_of(it.path for one in self._sets for it in one.train.samples),
            "keep_classes": settings.keep_classes,
        }
        self._state = RunState(identity)
        self._alarms: Tensor | None = None
        self._validating_from = 0.0  # on the run's clock
        if saved := team.from_leader(self._saved() if team.leads else None):
            self._state, tensors = saved
            self._alarms = tensors.pop(ALARMS, None)
            self._learner.restore(tensors)
            if (progress := self._progress()) < 1:
                log.info("Resuming %s at %.0f%%", self.folder, 100 * progress)
            else:
                log.info("%s holds this run, finished: there is nothing to train", self.folder)
        self._info = ModelInfo(name, classes, input_size=self._state.identity["input_size"])

    def learn(self) -> None:
        if self._progress() >= 1:
            return
        settings, state, team = self._settings, self._state, self._team
        recipe = replace(
            settings.recipe,
            augmentation=Augmentation(**state.identity["augmentation"]),
            **{name: state.identity[name] for name in ("easy_epochs", "calm_ending", "crop")},
        )
        self.folder.mkdir(parents=True, exist_ok=True)
        name, size = self._info.architecture, self._info.input_size
        log.info(
            "Training %s on %s at input size %d, into %s", name, team.device, size, self.folder
        )
        self._save()  # claims the folder, so that a run killed at any moment resumes
        bank = FrameBank(self._sets, size, team.device, self.folder)
        self._learned |= bank.keys
        batches = Batches(bank, self._info.class_names, team.device, self._compiled)
        if self._alarms is not None:
            batches.picker.alarms[:] = self._alarms.numpy()
        self._alarms = torch.from_numpy(batches.picker.alarms)  # the same memory, for checkpoints
        torch.backends.cudnn.benchmark = True
        steps_per_look = GPU_STEPS_PER_LOOK if team.device.type == "cuda" else 1
        losses: list[Tensor] = []
        shown: list[tuple[Batch, Tensor]] = []
        # The clock starts after the first step, which may spend minutes compiling.
        looked = saved = None
        layout = "{percentage:5.1f}%|{bar}| {elapsed}<{remaining}{postfix}"
        hidden = None if team.leads else True
        with tqdm(total=1, initial=self._progress(), bar_format=layout, disable=hidden) as bar:
            for batch in batches.stream(self._orders(recipe), drafters_for(team.device)):
                terms, scores = self._learner.step(batch, self._progress(), state.step)
                losses.append(terms)
                shown.append((batch, scores))
                state.step += 1
                if looked is None or saved is None:
                    looked = saved = monotonic()
                if len(losses) < steps_per_look and not self._validation_is_due():
                    continue
                loss = self._record_losses(losses)
                sightings = np.vstack([it.sightings(seen) for it, seen in shown])
                batches.picker.remember(np.vstack(team.from_all(sightings)))
                now = monotonic()
                state.seconds += team.from_leader(now - looked)
                looked, losses, shown = now, [], []
                bar.set_postfix(epoch=f"{self._epoch():.1f}", loss=loss)
                bar.update(self._progress() - bar.n)
                due = self._validation_is_due()
                if due:
                    self._validate()
                    spent = team.from_leader(monotonic() - now) if settings.minutes else 0
                    self._validating_from = state.seconds + spent / VALIDATING_SHARE
                if due or now - saved > CHECKPOINT_SECONDS:
                    self._save()
                    saved = now
                if self._progress() >= 1:
                    return

    def finish(self) -> None:
        """Gives the best weights their defaults, and exports them."""
        network, info = load_weights(self.folder / WEIGHTS)
        info = replace(info, input_size=self._info.input_size)  # which older files lack
        info = choose_defaults(network.to(self._team.device), info, self._sets)
        save_weights(self.folder / WEIGHTS, network.cpu().state_dict(), info)
        export_onnx(network, info, self.folder / EXPORT)
        val = info.training["val"][info.head]
        log.info("Wrote %s: val AP50 %.3f, AP %.3f", self.folder / EXPORT, val["ap50"], val["ap"])

    def _orders(self, recipe: Recipe) -> Iterator[Order]:
        for step in count(self._state.step):
            seed = (self._settings.seed, step, self._team.rank)
            yield seed, *recipe.crops_at(self._progress(), step * self._epochs_per_step, step)

    def _save(self) -> None:
        if self._team.leads:
            alarms = {} if self._alarms is None else {ALARMS: self._alarms}
            save_checkpoint(self.folder / CHECKPOINT, self._state, self._learner.state() | alarms)

    def _saved(self) -> tuple[RunState, dict[str, Tensor]] | None:
        if (self.folder / CHECKPOINT).exists():
            unstated = [it for it in ("input_size", "crop") if getattr(self._settings, it) is None]
            return load_checkpoint(self.folder / CHECKPOINT, self._state.identity, unstated)
        for name in (WEIGHTS, EXPORT):
            if (self.folder / name).exists():
                raise UwDetectorError(f"{self.folder / name} already exists: choose another --out")
        return None

    def _epoch(self) -> float:
        return self._state.step * self._epochs_per_step

    def _progress(self) -> float:
        by_time = self._state.seconds / (60 * (self._settings.minutes or math.inf))
        return min(max(self._state.step / self._steps, by_time), 1)

    def _validation_is_due(self) -> bool:
        last = self._state.curves[-1]["progress"] if self._state.curves else 0
        affordable = self._state.seconds >= self._validating_from or self._progress() >= 1
        return affordable and int(self._progress() * VALIDATIONS) > int(last * VALIDATIONS)

    def _record_losses(self, losses: list[Tensor]) -> float:
        sums = self._team.mean(torch.stack(losses).sum(0)).tolist()
        if not (math.isfinite(sum(sums)) and self._learner.is_finite()):
            raise UwDetectorError(
                f"the loss is no longer finite at step {self._state.step}: train into another "
                f"--out with a lower --learning-rate. The files in {self.folder} are whole"
            )
        self._state.loss_sums = [a + b for a, b in zip(self._state.loss_sums, sums, strict=True)]
        return float(sum(sums)) / len(losses)

    def _validate(self) -> None:
        """Adds a row to the curves, and keeps the weights if they are the best so far."""
        state, average = self._state, self._learner.average
        steps = state.step - (state.curves[-1]["step"] if state.curves else 0)
        row = {
            "progress": self._progress(),
            "step": state.step,
            "epoch": self._epoch(),
            "minutes": state.seconds / 60,
            **{term: total / steps for term, total in zip(TERMS, state.loss_sums, strict=True)},
        }
        state.loss_sums = [0.0] * len(TERMS)
        best = max((earlier.get("ap", 0) for earlier in state.curves), default=0)
        state.curves.append(row)
        if not self._team.leads:
            return
        scores = validate(average, self._info, self._sets)
        row.update(ap50=scores.ap50, ap=scores.ap, alarmed=scores.alarmed)
        log.info("Epoch %.1f: %s", row["epoch"], describe(scores, self._sets))
        write_curves(self.folder, state.curves)
        if scores.ap >= best or sum(it.labels for it in scores.by_set) < ENOUGH_OBJECTS:
            record = {**state.identity, "epochs_run": round(row["epoch"], 1)}
            record["images"] = packed(self._learned)
            info = replace(self._info, training=record)
            save_weights(self.folder / WEIGHTS, average.state_dict(), info)
