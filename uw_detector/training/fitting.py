"""Fits the input size and the recipe to the data, the starting model and the time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from uw_detector import options
from uw_detector.class_names import class_matches
from uw_detector.detections import box_areas
from uw_detector.imaging.files import image_size
from uw_detector.model.info import ModelInfo
from uw_detector.training.recipes import Recipe
from uw_detector.training.sets import TrainingSet
from uw_detector.training.settings import Settings

# In the input, all but the smallest tenth of a class's objects are to be this many pixels across.
SMALL, SMALL_SIDE = 0.1, 18
LEAST_INPUT_SIZE = 192
MEASURED = 200  # frames of each set that show a class


def input_size_for(sets: Sequence[TrainingSet], start: ModelInfo | None) -> int:
    """A trained network learns large objects sooner, and better, at the size of those it knows."""
    classes = sets[0].train.class_names
    if start is None:
        return options.DEFAULT_INPUT_SIZE
    if max(class_matches(classes, start.class_names)) >= 0:
        return start.input_size
    shares = (_shares_of_frame(sets, class_id) for class_id in range(len(classes)))
    smallest = min(np.quantile(it, SMALL) for it in shares if it)
    wanted = SMALL_SIDE / max(smallest, SMALL_SIDE / options.DEFAULT_INPUT_SIZE)
    step = options.INPUT_SIZE_STEP
    return max(round(float(wanted) / step) * step, LEAST_INPUT_SIZE)


def recipe_for(settings: Settings, input_size: int, on_cpu: bool) -> Recipe:
    recipe = settings.recipe
    longest = recipe.hurried_crop if settings.minutes and on_cpu else recipe.crop
    recipe = replace(recipe, crop=settings.crop or min(recipe.crop, longest, input_size))
    if not settings.init:
        return recipe
    # Where a crop can hold a whole frame, mosaics mostly cut its large objects up.
    calm = 1 if recipe.calm_ending and recipe.crop >= input_size else recipe.calm_ending
    # Trained weights need no easy start, and a short run would never get past it.
    return replace(recipe, easy_epochs=0, calm_ending=calm)


def _shares_of_frame(sets: Sequence[TrainingSet], class_id: int) -> list[float]:
    """Each object's side, over its frame's long side."""
    shares = []
    for one in sets:
        showing = [it for it in one.train.samples if class_id in it.truth.class_ids]
        for sample in showing[:: len(showing) // MEASURED + 1]:
            areas = box_areas(sample.truth.boxes[sample.truth.class_ids == class_id])
            shares += (np.sqrt(areas) / max(image_size(sample.path))).tolist()
    return shares
