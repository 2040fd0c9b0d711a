import csv
import json
import sys

import cv2
import numpy as np
import pytest
import rendered_seabed as seabed
from blob_model import CLASS_NAMES, write_blob_model
from browser import look_at
from sample_bags import image_message

pytest.importorskip("scipy", reason="needs the tracking extra")
pytest.importorskip("shapely", reason="needs the report extra")

from uw_detector.cli import main
from uw_detector.messages import write_stamp
from uw_detector.recordings.bag_writer import bag_writer
from uw_detector.survey.geography import Geography
from uw_detector.survey.navigation import Navigation

AREA = seabed.FLOOR_LENGTH * seabed.VIEW[0] * seabed.METRES**2
PLACES = sorted(seabed.place_of(it) for it in seabed.ANIMALS)
INFO = seabed.camera_info(seabed.VIEW, seabed.FOCAL)
SENSORS = {
    "/cam/camera_info": lambda forward: INFO,
    "/ping": lambda forward: seabed.range_message(1.0),
}
ODOMETRY = {"/odom": lambda forward: seabed.odometry(forward, 0.0)}
DEGREE = np.array([55_800.0, 111_412.3])  # metres east and north, at 60 degrees north


def write_dive(path, sensors, back=False):
    with bag_writer(path) as write:
        for stamp, image, forward in seabed.dive(back):
            write("/cam/image_raw", stamp, image_message(image, stamp))
            for topic, make in sensors.items():
                write_stamp((message := make(forward)).header, stamp)
                write(topic, stamp, message)
    return path


@pytest.fixture
def survey(blob_model, tmp_path, capsys):
    def run(source, *options, model=blob_model):
        bag = write_dive(tmp_path / "bag", source) if isinstance(source, dict) else source
        arguments = [
            bag,
            "--model",
            model,
            "--backend",
            "onnx",
            "--out",
            tmp_path / "out",
            *options,
        ]
        status = main(["survey", *map(str, arguments)])
        run.text = "".join(capsys.readouterr())
        if status:
            return None
        with (tmp_path / "out/individuals.csv").open(encoding="utf-8") as file:
            return list(csv.DictReader(file))

    return run


def columns(rows, *names):
    return np.array(sorted(tuple(float(row[name]) for name in names) for row in rows))


def density(text):
    return float(next(line for line in text.splitlines() if line.startswith("all")).split()[-1])


def test_pictures_alone_give_counts_and_say_what_sizes_need(survey, tmp_path):
    rows = survey({})
    assert sorted(row["class"] for row in rows) == ["echinus"] * 3 + ["scallop", "starfish"]
    assert {row["width_m"] + row["x_m"] + row["latitude"] for row in rows} == {""}
    assert all(float(row["time"]) >= seabed.START / 1e9 for row in rows)
    assert "--tilt" in survey.text
    assert sorted(it.name for it in (tmp_path / "out").iterdir()) == [
        "individuals.csv",
        "survey.html",
    ]


@pytest.mark.parametrize(
    ("sensors", "options"), [(SENSORS, ()), ({}, ("--altitude", 1, "--fov", 65.24))]
)
def test_altitude_without_odometry_gives_sizes_and_density(survey, sensors, options):
    rows = survey(sensors, "--tilt", 90, *options)
    np.testing.assert_allclose(columns(rows, "width_m", "length_m"), 0.064, rtol=0.02)
    assert density(survey.text) == pytest.approx(5 / AREA, rel=0.02)
    assert {row["x_m"] for row in rows} == {""}


def test_ground_that_is_passed_twice_counts_once(survey, tmp_path):
    fixes = {"/fix": lambda forward: seabed.fix(5 + forward / DEGREE[0], 60.0)}
    rows = survey(write_dive(tmp_path / "bag", SENSORS | ODOMETRY | fixes, True), "--tilt", 90)
    np.testing.assert_allclose(columns(rows, "x_m", "y_m"), PLACES, atol=0.005)
    assert density(survey.text) == pytest.approx(5 / AREA, rel=0.01)
    assert "Found again at the same place" in survey.text
    features = json.loads((tmp_path / "out/individuals.geojson").read_text())["features"]
    points = np.array(sorted(it["geometry"]["coordinates"] for it in features))
    np.testing.assert_allclose((points - (5, 60)) * DEGREE, PLACES, atol=0.01)
    page = (tmp_path / "out/survey.html").read_text()
    assert page.count('<figure class="animal">') == 5
    assert "Map, by odometry" in page


def test_the_page_in_a_browser(survey, tmp_path):
    survey(SENSORS | ODOMETRY, "--tilt", 90)
    seen = look_at(
        tmp_path / "out/survey.html",
        charts='all(".chart").length',
        captions='all(".animal figcaption").map(caption => caption.innerText)',
    )
    (table,) = seen["tables"]
    assert [row[1] for row in table[1:]] == ["0", "3", "1", "1", "5"]
    assert seen["charts"] == 2
    assert [caption.endswith("cm") for caption in seen["captions"]] == [True] * 5


def test_north_east_down_odometry(survey):
    east = {"/odom": lambda forward: seabed.odometry(0.0, forward, np.pi / 2, "map_ned")}
    rows = survey(SENSORS | east, "--tilt", 90)
    np.testing.assert_allclose(columns(rows, "x_m", "y_m"), PLACES, atol=0.005)


def test_a_lost_bottom_gives_the_vehicles_place_and_no_size(survey):
    lost = {"/ping": lambda forward: seabed.range_message(np.inf)}
    rows = survey(SENSORS | ODOMETRY | lost, "--tilt", 90)
    assert {(row["width_m"], row["y_m"], row["place_of"]) for row in rows} == {
        ("", "0.0", "vehicle")
    }
    assert "12 of 12 frames had no altitude" in survey.text
    assert "per m2" not in survey.text


def test_fixes_give_odometry_its_heading_also_across_the_date_line():
    navigation = Navigation()
    for second in range(30):  # odometry's x points north
        navigation.odometry.add(second * 10**9, np.array([second, 0, 0, 0, 0, 0, 1.0]))
        navigation.fixes.add(second * 10**9, np.array([-180, 60 + second / DEGREE[1]]))
    located = Geography(navigation).locate(10**9, np.array([3.0, 2.0]))
    np.testing.assert_allclose((located - (180, 60)) * DEGREE, (-2, 3), atol=0.01)


def test_two_altimeters_are_listed(survey, tmp_path):
    assert survey(SENSORS | {"/sonar": SENSORS["/ping"]}, "--tilt", 90) is None
    assert "--range-topic: /ping, /sonar, none" in survey.text
    assert len(survey(tmp_path / "bag", "--tilt", 90, "--range-topic", "ping")) == 5


def test_names_stay_text_and_a_survey_is_not_replaced_unasked(survey, tmp_path):
    names = (CLASS_NAMES[0], "=1+1", "<script>$\\b{$", CLASS_NAMES[3])
    rows = survey({}, model=write_blob_model(tmp_path / "odd.onnx", names))
    assert "'=1+1" in {row["class"] for row in rows}
    assert "<script>" not in (tmp_path / "out/survey.html").read_text()
    assert survey(tmp_path / "bag") is None
    assert "--overwrite" in survey.text
    assert survey(tmp_path / "bag", "--overwrite", "--score-threshold", 1) == []


def test_separate_photographs_are_refused(survey, tmp_path):
    (tmp_path / "photos").mkdir()
    cv2.imwrite(str(tmp_path / "photos/1.png"), seabed.floor()[384:768])
    assert survey(tmp_path / "photos") is None
    assert "do not overlap" in survey.text


def test_a_missing_extra_is_named(survey, monkeypatch):
    monkeypatch.setitem(sys.modules, "scipy.spatial", None)
    monkeypatch.delitem(sys.modules, "uw_detector.survey.survey", raising=False)
    assert survey({}) is None
    assert "[tracking]" in survey.text
