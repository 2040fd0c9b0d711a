"""Count each animal in a recording once, with its size and place where they can be known."""

from __future__ import annotations

import argparse
import math
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from uw_detector import options
from uw_detector.cli import _detector, _recording
from uw_detector.cli._numbers import between, positive, seconds
from uw_detector.errors import UwDetectorError

if TYPE_CHECKING:
    from uw_detector.recordings import Recording
    from uw_detector.survey.navigation import Navigation
    from uw_detector.survey.survey import Survey

CSV, PAGE, GEOJSON = "individuals.csv", "survey.html", "individuals.geojson"
PHOTOS, STORE = "photos.csv", "survey.json"
TOPICS = ("camera-info", "range", "odometry", "fix")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = f"Given a survey's corrected {CSV}, it writes that survey's other files again."
    _recording.add_source_arguments(parser)
    _detector.add_model_argument(parser)
    _detector.add_threshold_argument(parser)
    add = parser.add_argument
    add("--out", type=Path, metavar="FOLDER", help="default: survey")
    add("--overwrite", action="store_true", help="replace a survey in that folder")
    add("--start", type=seconds, default=0, metavar="TIME", help="seconds, M:S or H:M:S into it")
    add("--end", type=seconds, default=math.inf, metavar="TIME", help="the same")
    add(
        "--min-sightings",
        type=positive(int),
        default=options.MIN_SIGHTINGS,
        metavar="N",
        help="that an animal needs, if enough frames show its place (default: %(default)s)",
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
        ("navigation-drift", "SHARE", 0, 1, options.NAVIGATION_DRIFT, "of the distance travelled"),
    ):
        text += " (default: %(default)s)" if default else ""
        group.add_argument(
            f"--{name}", type=between(low, high), default=default, metavar=unit, help=text
        )
    group.add_argument("--target-frame", metavar="FRAME", help="default: map, or the root of /tf")
    group = parser.add_argument_group("a bag's other topics, found by type (`none` ignores one)")
    for kind in TOPICS:
        group.add_argument(f"--{kind}-topic", metavar="TOPIC")
    _detector.add_runtime_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from uw_detector.recordings.destinations import check_destination, filling
    from uw_detector.survey import files
    from uw_detector.survey.corrections import corrected
    from uw_detector.survey.page import write_survey_page
    from uw_detector.survey.survey import Survey

    source = Path(args.source).expanduser()
    is_correction = source.suffix.lower() == ".csv"
    out = args.out or (source.parent if is_correction else Path("survey"))
    overwrite = args.overwrite or (is_correction and out.resolve() == source.parent.resolve())
    for name in (PAGE, GEOJSON, PHOTOS, *(() if is_correction else (CSV, STORE))):
        check_destination(out / name, source, overwrite, folder=False)
    survey = (
        corrected(Survey.load(source.with_name(STORE)), source)
        if is_correction
        else _survey(args, out)
    )

    with filling(out) as folder:
        folder.mkdir()
        if not is_correction:
            survey.save(folder / STORE)
            files.write_individuals(folder / CSV, survey)
        write_survey_page(folder / PAGE, survey)
        if survey.has_fixes:
            files.write_geojson(folder / GEOJSON, survey)
        if survey.photos:
            files.write_photos(folder / PHOTOS, survey)
        saved = sorted(file.name for file in folder.iterdir())
    for name in {GEOJSON, PHOTOS} - set(saved):  # an earlier survey's would pass for this one's
        (out / name).unlink(missing_ok=True)
    print(files.count_table(survey), *survey.remarks, *survey.cautions, sep="\n")
    print(*(f"Saved {out / name}" for name in saved), sep="\n")


def _survey(args: argparse.Namespace, out: Path) -> Survey:
    from uw_detector.cli._lanes import Lanes
    from uw_detector.recordings import open_recording
    from uw_detector.scene.animals import Animals
    from uw_detector.survey.seabed import Mounting, Seabed
    from uw_detector.survey.surveyor import Surveyor
    from uw_detector.survey.timeline import timed

    if args.start >= args.end:
        raise UwDetectorError("--start must be before --end")
    recording = open_recording(args.source, args.topic)
    out.mkdir(parents=True, exist_ok=True)
    mounting = Mounting(
        args.tilt,
        args.range_offset,
        args.camera_forward,
        args.altitude,
        args.fov,
        args.max_distance,
        args.target_frame,
    )
    navigation = _navigation(args, recording)
    lanes = Lanes(args, recording)
    frames = timed(_recording.chosen_frames(args, recording), args.start, args.end)
    first = next(frames)
    animals = Animals(args.min_sightings, args.revisit_distance, args.navigation_drift)
    seabed = Seabed(navigation, mounting, first[0].frame_id)
    surveyor = Surveyor(lanes.detector.class_names, seabed, animals)
    for frame, moment, found in lanes.results(chain([first], frames)):
        surveyor.add(frame, moment, found)
    survey = surveyor.finish(recording.path.name, str(lanes.detector))
    if recording.cut or recording.skipped:
        lost = "The recording was cut short or damaged, and only what could be read is counted."
        survey = replace(survey, cautions=[lost, *survey.cautions])
    return survey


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
