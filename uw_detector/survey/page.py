"""A survey as one HTML page."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import shapely
from matplotlib.ticker import MaxNLocator

from uw_detector.messages import NANOSECONDS
from uw_detector.reporting.page import Chart, write_page
from uw_detector.survey.files import count_table
from uw_detector.survey.survey import Individual, Survey

SEEN, ROUTE = "#dfe9ef", "#566372"
POINTS_AS_VECTORS = 2000  # more are drawn as a picture, which a browser shows faster


def write_survey_page(path: Path, survey: Survey) -> None:
    groups: dict[str, dict[int, Individual]] = {name: {} for name in survey.class_names}
    for animal in survey.individuals:
        groups[animal.class_name][animal.id] = animal
    groups = {name: animals for name, animals in groups.items() if animals}
    tiles = [("Animals", str(len(survey.individuals))), ("Duration", _clock(survey.duration))]
    if survey.seen is not None:
        density = survey.in_area.total() / survey.seen.area
        tiles += [("Area seen, m²", f"{survey.seen.area:.1f}"), ("Per m²", f"{density:.3g}")]
    write_page(
        path,
        Path(__file__).parent / "templates/survey.html",
        survey=survey,
        tiles=tiles,
        table=count_table(survey),
        charts=[_timeline(survey, groups), *([_map(survey, groups)] if survey.route else [])],
        groups=groups,
        clock=_clock,
    )


def _clock(nanoseconds: int) -> str:
    return "{}:{:02d}".format(*divmod(nanoseconds // NANOSECONDS, 60))


def _timeline(survey: Survey, groups: dict[str, dict[int, Individual]]) -> Chart:
    unit, seconds = ("minutes", 60) if survey.duration > 300 * NANOSECONDS else ("seconds", 1)
    chart = Chart("Counts along the dive", unit, "animals so far")
    for name, animals in groups.items():
        times = np.array([0, *sorted(it.first for it in animals.values()), survey.duration])
        counts = [*range(len(animals) + 1), len(animals)]
        colour = chart.series(name)
        chart.axes.step(times / NANOSECONDS / seconds, counts, where="post", color=colour)
    chart.axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    chart.axes.set_ylim(bottom=0)
    return chart


def _map(survey: Survey, groups: dict[str, dict[int, Individual]]) -> Chart:
    chart = Chart("Map", "x, metres", "y, metres")
    axes, many = chart.axes, len(survey.individuals) > POINTS_AS_VECTORS
    axes.set_aspect("equal", adjustable="datalim")
    for name, animals in groups.items():
        places = np.reshape([it.place for it in animals.values() if it.place is not None], (-1, 2))
        x, y = places.T
        axes.scatter(x, y, s=12, color=chart.series(name), zorder=3, rasterized=many)
    axes.plot(*np.transpose(survey.route), color=chart.series("route", ROUTE), linewidth=0.8)
    if survey.seen is not None:
        chart.series("area seen", SEEN)
        # Largest first, so that a patch inside another's hole is drawn over it.
        for part in sorted(shapely.get_parts(survey.seen), key=lambda it: -it.envelope.area):
            for index, ring in enumerate(shapely.get_rings(part)):
                axes.fill(*ring.xy, color="white" if index else SEEN, linewidth=0, zorder=0)
    return chart
