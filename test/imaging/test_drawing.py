import numpy as np

from uw_detector import Detections
from uw_detector.imaging.drawing import class_colour, draw

BLACK = np.zeros((120, 200, 3), np.uint8)
NAMES = ("holothurian", "echinus")
FOUND = Detections([[50, 60, 90, 100]], [0.9], [1])


def test_a_box_is_an_outline_in_its_class_colour_on_a_copy():
    image = draw(BLACK, FOUND, NAMES)
    assert tuple(image[80, 50]) == tuple(image[100, 70]) == class_colour(1)
    assert not image[65:95, 55:85].any()
    assert not BLACK.any()


def test_labels_and_colour_replace_the_defaults():
    assert draw(BLACK, FOUND, NAMES)[:55].any()
    image = draw(BLACK, FOUND, NAMES, labels=[""], colour=(1, 2, 3))
    assert not image[:55].any()
    assert tuple(image[80, 50]) == (1, 2, 3)


def test_a_caption_in_a_corner_stays_in_the_frame():
    image = draw(BLACK, Detections([[195, 0, 200, 5]], [0.9], [0]), NAMES)
    assert image[:10, 140:190].any()


def test_no_detections_leave_the_frame_as_it_is():
    assert np.array_equal(draw(BLACK + 7, Detections(), NAMES), BLACK + 7)
