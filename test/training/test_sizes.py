import pytest

from uw_detector.model.info import ModelInfo
from uw_detector.training import sizes
from uw_detector.training.sets import load_sets


@pytest.mark.parametrize(
    ("frame_side", "start", "expected"),
    [
        (128, ModelInfo("swift", ("fish",)), sizes.LEAST_INPUT_SIZE),
        (350, ModelInfo("swift", ("fish",)), 448),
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


@pytest.mark.parametrize(("size", "crop"), [(1280, 384), (640, 384), (320, 192), (64, 64)])
def test_the_crop_shrinks_with_the_input_size(size, crop):
    assert sizes.crop_for(384, size) == crop
