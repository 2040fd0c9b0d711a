import csv
import json
import sys

import numpy as np
import pytest
import rendered_seabed as seabed
from blob_model import CLASS_NAMES, blob_image, write_blob_model
from browser import look_at
from sample_bags import image_message

pytest.importorskip("scipy", reason="needs the tracking extra")
pytest.importorskip("shapely", reason="needs the report extra")

from PIL import Image

from uw_detector.cli import main
from uw_detector.messages import write_stamp
from uw_detector.recordings.bag_writer import bag_writer
from uw_detector.scene.readings import Instant, Readings
from uw_detector.survey.geography import Geography

AREA = seabed.FLOOR_LENGTH * seabed.VIEW[0] * seabed.METRES**2
PLACES = sorted(seabed.place_of(it) for it in seabed.ANIMALS)
INFO = seabed.camera_info(seabed.VIEW, seabed.FOCAL)
SENSORS = {
    "/cam/camera_info": lambda forward: INFO,
    "/ping": lambda forward: seabed.range_message(1.0),
}
ODOMETRY = {"/odom": lambda forward: seabed.odometry(forward, 0.0)}
DEGREE = np.array([55_800.0, 111_412.3])  # metres east and north, at 60 degrees north


def write_dive(path, sensors, back=False, clock=lambda stamp: stamp):
    with bag_writer(path) as write:
        for stamp, image, forward in seabed.dive(back):
            time, stamp = stamp, clock(stamp)
            (picture := image_message(image, stamp)).header.frame_id = ""
            write("/cam/image_raw", time, picture)
            for topic, make in sensors.items():
                for part in getattr(message := make(forward), "transforms", [message]):
                    write_stamp(part.header, stamp)
                write(topic, time, message)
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
        "survey.json",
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
    assert "Map" in page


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
    fixes = Readings()
    for second in range(30):  # odometry's x points north
        fixes.add(second * 10**9, np.array([-180, 60 + second / DEGREE[1]]))
    geography = Geography(fixes, lambda when: np.array([when.stamp / 1e9, 0]))
    located = geography.locate(Instant(10**9), np.array([3.0, 2.0]))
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


def on_a_tree(frame_id, **more):
    info = seabed.camera_info(seabed.VIEW, seabed.FOCAL)
    info.header.frame_id = frame_id
    return {
        "/cam/image_raw/camera_info": lambda forward: info,
        "/ping": lambda forward: seabed.range_message(0.75, frame_id="ping"),
        "/tf_static": lambda forward: seabed.transforms(seabed.MOUNTS),
        "/tf": lambda forward: seabed.transforms(seabed.vehicle_at(forward)),
        **more,
    }


@pytest.mark.parametrize("frame_id", ["optical", "camera_link"])
@pytest.mark.parametrize("step", [0, -5, 3600])
def test_tf_needs_no_odometry_and_no_tilt_whatever_the_clock_does(survey, tmp_path, frame_id, step):
    def clock(stamp):
        return stamp + step * 10**9 * ((stamp - seabed.START) // (8 * seabed.PERIOD))

    rows = survey(write_dive(tmp_path / "bag", on_a_tree(frame_id), True, clock))
    np.testing.assert_allclose(columns(rows, "x_m", "y_m"), PLACES, atol=0.005)
    assert density(survey.text) == pytest.approx(5 / AREA, rel=0.01)


def test_odometry_moves_a_tree_that_has_only_the_mounts(survey):
    def odometry(forward):
        message = seabed.odometry(forward - 0.3, 0.0)
        message.child_frame_id = "base_link"
        return message

    sensors = on_a_tree("optical", **{"/odom": odometry})
    del sensors["/tf"]
    np.testing.assert_allclose(columns(survey(sensors), "x_m", "y_m"), PLACES, atol=0.005)


def test_start_and_end_cut_the_dive(survey, tmp_path):
    rows = survey({}, "--start", "0:00.5", "--end", 1.5)
    assert sorted(row["class"] for row in rows) == ["echinus", "echinus", "scallop", "starfish"]
    assert "5 frames" in (tmp_path / "out/survey.html").read_text()
    assert survey(tmp_path / "bag", "--start", 99, "--overwrite") is None
    assert "is at 2.8 s" in survey.text


@pytest.fixture
def photos(tmp_path):
    """Three, of different ground, with 2, 0 and 1 animals."""
    (folder := tmp_path / "photos").mkdir()
    for number, squares in enumerate([[(1, 64, 96), (2, 320, 192)], [], [(1, 160, 256)]]):
        grain = np.random.default_rng(number).uniform(20, 110, (48, 80, 1)).astype(np.uint8)
        blobs = blob_image(squares)
        image = np.where(blobs.any(2, keepdims=True), blobs, grain.repeat(8, 0).repeat(8, 1))
        exif = Image.Exif()
        exif[0x8769] = {36867: f"2024:10:09 11:43:0{number}", 36881: "-07:00", 37521: "25"}
        exif[0x8825] = {1: "S", 2: (33, 30, number), 3: "W", 4: (70, 15, 0)}
        Image.fromarray(image[..., ::-1]).save(folder / f"{number}.jpg", exif=exif, quality=95)
    return folder


def photo_rows(tmp_path):
    with (tmp_path / "out/photos.csv").open() as file:
        return list(csv.DictReader(file))


def test_separate_photographs_add_up_and_each_has_its_row(survey, photos, tmp_path):
    rows = survey(photos, "--tilt", 90, "--altitude", 1, "--fov", 65.24)
    each = 1.28 * 0.768
    assert density(survey.text) == pytest.approx(3 / (3 * each), rel=0.01)
    assert "No overlap" in survey.text
    assert [(row["frame"], row["place_of"]) for row in rows][2] == ("2.jpg", "vehicle")
    table = photo_rows(tmp_path)
    assert [(row["all"], row["echinus"]) for row in table] == [("2", "1"), ("0", "0"), ("1", "1")]
    expected = [
        (1728499380.25 + n, -70.25, -33.5 - n / 3600, count / each)
        for n, count in enumerate((2, 0, 1))
    ]
    got = columns(table, "time", "longitude", "latitude", "all_per_m2")
    np.testing.assert_allclose(got, expected, rtol=0, atol=2e-3)


@pytest.mark.parametrize(
    "saved",
    [
        "id,class\n1,Sea Star\n3,crab\n",
        '\ufeffsep=;\r\nSurvey\r\n\r\n"Class";ID\r\ncrab;3,0\r\n;;\r\n;2\r\n starfish ;1\r\n',
    ],
)
def test_a_corrected_table_gives_the_other_files_again(survey, photos, tmp_path, capsys, saved):
    survey(photos, "--tilt", 90, "--altitude", 1, "--fov", 65.24)
    (table := tmp_path / "out/individuals.csv").write_bytes(saved.encode())
    for _ in range(2):
        assert main(["survey", str(table)]) == 0
        text = capsys.readouterr().out
        assert "1 struck out, 2 renamed" in text
        assert density(text) == pytest.approx(2 / (3 * 1.28 * 0.768), rel=0.01)
    features = json.loads((tmp_path / "out/individuals.geojson").read_text())["features"]
    assert [it["properties"]["class"] for it in features] == ["starfish", "crab"]
    assert [(row["all"], row["crab"]) for row in photo_rows(tmp_path)] == [
        ("1", "0"),
        ("0", "0"),
        ("1", "1"),
    ]
    assert (tmp_path / "out/survey.html").read_text().count('<figure class="animal">') == 2
    assert table.read_bytes() == saved.encode()


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ("id,class\n1,a\n1,b", "line 3: the id '1' is there twice"),
        ("id,class\n9,a", "not of this"),
        ("1,a", "no row that names"),
    ],
)
def test_a_table_that_does_not_fit_changes_nothing(survey, photos, tmp_path, capsys, saved, cause):
    survey(photos)
    page = (tmp_path / "out/survey.html").read_bytes()
    (table := tmp_path / "out/individuals.csv").write_text(saved)
    assert main(["survey", str(table)]) == 1
    assert cause in capsys.readouterr().err
    assert (tmp_path / "out/survey.html").read_bytes() == page


def test_a_missing_extra_is_named(survey, monkeypatch):
    monkeypatch.setitem(sys.modules, "scipy.spatial", None)
    monkeypatch.delitem(sys.modules, "uw_detector.scene.animals", raising=False)
    monkeypatch.delitem(sys.modules, "uw_detector.scene.recognition", raising=False)
    assert survey({}) is None
    assert "[tracking]" in survey.text
