import pytest

from uw_detector.model.info import ModelInfo
from uw_detector.training import fitting
from uw_detector.training.recipes import RECIPES
from uw_detector.training.sets import load_sets
from uw_detector.training.settings import Settings


@pytest.mark.parametrize(
    ("frame_side", "start", "expected"),
    [
        (128, ModelInfo("swift", ("fish",)), fitting.LEAST_INPUT_SIZE),
        (350, ModelInfo("swift", ("fish",)), 352),
        (4000, ModelInfo("swift", ("fish",)), 640),
        (128, ModelInfo("swift", ("fish", "Echinus"), input_size=512), 512),
        (128, None, 640),
    ],
)
def test_only_new_classes_of_large_objects_lower_the_input_size(
    shapes, monkeypatch, frame_side, start, expected
):
    monkeypatch.setattr(fitting, "image_size", lambda _: (72, frame_side))
    assert fitting.input_size_for(load_sets([shapes]), start) == expected


@pytest.mark.parametrize(
    ("given", "size", "on_cpu", "crop", "calm"),
    [
        ({}, 1280, True, 384, 0.1),
        ({}, 320, True, 320, 0.1),
        ({"minutes": 5}, 640, True, 224, 0.1),
        ({"minutes": 5}, 640, False, 384, 0.1),
        ({"minutes": 5, "crop": 448, "init": "swift"}, 640, True, 448, 0.1),
        ({"minutes": 5, "init": "swift"}, 192, True, 192, 1),
        ({"minutes": 5, "init": "bse", "recipe": RECIPES["bse-paper"]}, 640, True, 640, 0),
    ],
)
def test_the_recipe_suits_the_input_size_and_the_time(given, size, on_cpu, crop, calm):
    recipe = fitting.recipe_for(Settings([], **given), size, on_cpu)
    assert (recipe.crop, recipe.calm_ending) == (crop, calm)
