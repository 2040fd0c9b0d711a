import pytest

from uw_detector.model.info import ModelInfo
from uw_detector.training import sizes
from uw_detector.training.recipes import RECIPES
from uw_detector.training.sets import load_sets


@pytest.mark.parametrize(
    ("frame_side", "start", "expected"),
    [
        (128, ModelInfo("swift", ("fish",)), sizes.LEAST_INPUT_SIZE),
        (350, ModelInfo("swift", ("fish",)), 352),
        (4000, ModelInfo("swift", ("fish",)), 640),
        (128, ModelInfo("swift", ("fish", "Echinus"), input_size=512), 512),
        (128, None, 640),
    ],
)
def test_only_new_classes_of_large_objects_lower_the_input_size(
    shapes, monkeypatch, frame_side, start, expected
):
    monkeypatch.setattr(sizes, "image_size", lambda _: (72, frame_side))
    assert sizes.input_size_for(load_sets([shapes]), start) == expected


@pytest.mark.parametrize(
    ("recipe", "size", "hurried", "crop"),
    [
        ("default", 1280, False, 384),
        ("default", 320, False, 320),
        ("default", 640, True, 224),
        ("default", 192, True, 192),
        ("bse-paper", 640, True, 640),
    ],
)
def test_the_crop_suits_the_input_size_and_the_time(recipe, size, hurried, crop):
    assert sizes.crop_for(RECIPES[recipe], size, hurried) == crop
