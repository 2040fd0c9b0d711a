"""The parameters' declaration, and the presets and docs that must agree with it."""

import inspect
import re
from pathlib import Path

import pytest
import yaml

from uw_detector import Detector, UwDetectorError
from uw_detector.ros.node.settings import DECLARATIONS, Settings

REPOSITORY = Path(__file__).parents[3]


def test_detectors_keywords_are_parameters_with_the_same_defaults():
    keywords = inspect.signature(Detector).parameters
    ours = Settings().loading() | Settings().tuning()
    assert ours.keys() == keywords.keys()
    for name, value in ours.items():
        assert (value or None) == (keywords[name].default or None), name


@pytest.mark.parametrize("preset", ["gpu", "arm"])
def test_a_preset_holds_only_valid_parameters(preset):
    file = yaml.safe_load((REPOSITORY / "config" / f"{preset}.yaml").read_text())
    values = file["/**"]["ros__parameters"]
    settings = Settings().changed(values)
    assert {name: getattr(settings, name) for name in values} == values


def test_the_docs_list_every_parameter_with_its_default_and_values():
    page = (REPOSITORY / "docs" / "node.md").read_text()
    section = page.partition("\n## Parameters\n")[2].partition("\n#")[0]
    rows = re.findall(r"^\| `(\w+)` \| `(.*?)` \|(.*?)\|", section, re.MULTILINE)
    assert sorted(name for name, *_ in rows) == sorted(DECLARATIONS)
    for name, default, values in rows:
        declared, expected = DECLARATIONS[name], getattr(Settings(), name)
        assert repr(yaml.safe_load(default)) == repr(expected), name
        assert all(f"`{choice}`" in values for choice in declared.choices), name
        if declared.low is not None:
            assert f"{declared.low:g} to {declared.high:g}" in values, name
        assert ("start-up only" in values) == declared.read_only, name


@pytest.mark.parametrize(
    "typed",
    ["echinus=0.5, sea star=0.2", " echinus : .5;sea star:=0.2, ", ["echinus=0.5", "sea star=0.2"]],
)
def test_lists_as_users_type_them(typed):
    tuning = Settings().changed({"class_thresholds": typed}).tuning()
    assert tuning["class_thresholds"] == {"echinus": 0.5, "sea star": 0.2}


def test_values_take_their_parameters_own_type_and_case():
    settings = Settings().changed({"max_rate": 10, "reliability": "BEST_EFFORT"})
    assert (repr(settings.max_rate), settings.reliability) == ("10.0", "best_effort")


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("score_threshold", -0.5, "from 0 to 1, or -1"),
        ("score_threshold", float("nan"), "from -1 to 1"),
        ("threads", True, "a whole number"),
        ("class_thresholds", "echinus", "must read like"),
        ("class_thresholds", "echinus=0,5", "must read like"),
        ("cameras", "front, front", "each name once"),
        ("cameras", "/front/image_raw", "must read like"),
    ],
)
def test_a_bad_value_is_explained(name, value, message):
    with pytest.raises(UwDetectorError, match=message):
        Settings().changed({name: value})
