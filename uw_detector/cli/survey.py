"""Count each animal in a recording once, with its size and place where they can be known."""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from uw_detector import options
from uw_detector.cli import _detector, _recording
from uw_detector.cli._numbers import between, positive
from uw_detector.errors import UwDetectorError

if TYPE_CHECKING:
    from uw_detector.recordings import Recording
    from uw_detector.survey.navigation import Navigation

CSV, PAGE, GEOJSON = "individuals.csv", "survey.html", "individuals.geojson"
TOPICS = ("camera-info", "range", "odometry", "fix")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _recording.add_source_arguments(parser)
    _detector.add_model_argument(parser)
    _detector.add_threshold_argument(parser)
    add = parser.add_argument
    add("--out", type=Path, default=Path("survey"), metavar="FOLDER", help="default: %(default)s")
    add("--overwrite", action="store_true", help="replace a survey in that folder")
    add(
        "--min-sightings",
        type=positive(int),
        default=options.MIN_SIGHTINGS,
        metavar="N",
        help="frames in which an animal must be found (default: %(default)s)",
    )
    group = parser.add_argument_group("sizes, places and area")
    for name, unit, low, high, default, text in (
        ("tilt", "DEGREES", 0, 90, None, "the camera's, below the horizon: 90 looks straight down"),
        ("altitude", "M", 0.01, 100, None, "the camera's constant height, in place of a Range"),
        (
            "fov",
            "DEGREES",
            1,
            170,
            None,
            "horizontal field of view in water, in place of CameraInfo",
        ),
        ("range-offset", "M", -10, 10, 0, "the camera's height above the altimeter"),
        ("camera-forward", "M", -10, 10, 0, "how far the camera is ahead of odometry's point"),
        (
            "max-distance",
            "M",
            0.1,
            100,
            options.SURVEY_DISTANCE,
            "how far the seabed counts as seen",
        ),
        (
            "revisit-distance",
            "M",
            0,
            2,
            options.REVISIT_DISTANCE,
            "a later find this near is the same",
        ),
    ):
        text += " (default: %(default)s)" if default else ""
        group.add_argument(
            f"--{name}", type=between(low, high), default=default, metavar=unit, help=text
        )
    group = parser.add_argument_group("a bag's other topics, found by type (`none` ignores one)")
    for kind in TOPICS:
        group.add_argument(f"--{kind}-topic", metavar="TOPIC")
    _detector.add_runtime_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from uw_detector.recordings import open_recording
    from uw_detector.recordings.destinations import check_destination, filling
    from uw_detector.survey.files import count_table, write_csv, write_geojson
    from uw_detector.survey.page import write_survey_page
    from uw_detector.survey.seabed import Mounting
    from uw_detector.survey.survey import Surveyor

    recording = open_recording(args.source, args.topic)
    for name in (CSV, PAGE, GEOJSON):
        check_destination(args.out / name, recording.path, args.overwrite, folder=False)
    args.out.mkdir(parents=True, exist_ok=True)
    mounting = Mounting(
        args.tilt,
        args.range_offset,
        args.camera_forward,
        args.altitude,
        args.fov,
        args.max_distance,
    )
    navigation = _navigation(args, recording)
    detector = _detector.open_detector(args)
    surveyor = Surveyor(
        detector.class_names, navigation, mounting, args.min_sightings, args.revisit_distance
    )
    for frame in _recording.chosen_frames(args, recording):
        surveyor.add(frame, detector(frame.image))
    survey = surveyor.finish()
    if recording.cut or recording.skipped:
        lost = "The recording was cut short or damaged, and only what could be read is counted."
        survey = replace(survey, cautions=[lost, *survey.cautions])

    with filling(args.out) as folder:
        folder.mkdir()
        write_csv(folder / CSV, survey)
        write_survey_page(folder / PAGE, survey, recording.path.name, str(detector))
        if navigation.fixes:
            write_geojson(folder / GEOJSON, survey)
        saved = sorted(file.name for file in folder.iterdir())
    if GEOJSON not in saved:  # an earlier survey's would pass for this one's
        (args.out / GEOJSON).unlink(missing_ok=True)
    print(count_table(survey), *survey.remarks, *survey.cautions, sep="\n")
    print(*(f"Saved {args.out / name}" for name in saved), sep="\n")


def _navigation(args: argparse.Namespace, recording: Recording) -> Navigation:
    from uw_detector.recordings.bag_frames import BagRecording
    from uw_detector.survey.navigation import NO_TOPIC, Navigation

    named = {kind: getattr(args, f"{kind}_topic".replace("-", "_")) for kind in TOPICS}
    if not isinstance(recording, BagRecording):
        if any(named.values()):
            raise UwDetectorError(f"{recording.path} is not a bag, so it has no topics")
        return Navigation()
    for kind, replacement in (("camera-info", args.fov), ("range", args.altitude)):
        if replacement:
            named[kind] = NO_TOPIC
    return Navigation.from_bag(recording.bag, recording.topic.name, named)
