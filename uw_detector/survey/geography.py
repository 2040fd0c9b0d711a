"""From the map's metres to longitude and latitude."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from uw_detector.scene.readings import Instant, Readings
from uw_detector.support.arrays import Array

EQUATORIAL_RADIUS, ECCENTRICITY_SQUARED = 6_378_137.0, 6.694_379_99e-3  # WGS 84
MAX_HEADING_ERROR = math.radians(3)
FIX_TIMEOUT = 3.0  # seconds
MIN_FIX_ERROR = 0.1  # metres
INDEPENDENT_FIXES = 10  # a receiver's error wanders, so more fixes than this add little


class Geography:
    """Points on a plane are complex numbers here, which makes a turn a product."""

    def __init__(self, fixes: Readings[Array], position: Callable[[Instant], Array | None]) -> None:
        self._fixes = fixes
        self.heading_assumed = False
        self._anchors: Readings[tuple[complex, Array]] = Readings()
        for when, fix in fixes:
            if (at := position(when)) is not None:
                self._anchors.add(when.stamp, (complex(*at), fix))
        self._turn = self._fit_turn() if self._anchors else 1

    def locate(self, when: Instant, place: Array | None) -> Array | None:
        """Longitude and latitude: from the fix nearest in time, then onward by the map."""
        anchor = self._anchors.nearest(when, math.inf)
        if anchor is None or place is None:
            nearest = self._fixes.nearest(when, FIX_TIMEOUT)
            return nearest[1] if nearest else None
        _, (start, fix) = anchor
        step = (complex(*place) - start) * self._turn
        longitude, latitude = fix + np.array([step.real, step.imag]) / _metres_per_degree(fix[1])
        return np.array([_wrapped(longitude), latitude])

    def _fit_turn(self) -> complex:
        """From the map's x to east. Where the fixes cannot tell, REP 105 makes them the same."""
        driven = np.array([place for _, (place, _) in self._anchors])
        fixes = np.array([fix for _, (_, fix) in self._anchors])
        fixed = (_wrapped(fixes - fixes[0]) * _metres_per_degree(fixes[0, 1])) @ (1, 1j)
        driven, fixed = driven - driven.mean(), fixed - fixed.mean()
        turn = complex(np.exp(1j * np.angle(np.vdot(driven, fixed))))
        error = max(float(np.std(fixed - turn * driven)), MIN_FIX_ERROR)
        baseline = np.std(driven) * math.sqrt(min(len(driven), INDEPENDENT_FIXES))
        self.heading_assumed = bool(error > MAX_HEADING_ERROR * baseline)
        return 1 if self.heading_assumed else turn


def _wrapped(degrees: Array) -> Array:
    return np.asarray((degrees + 180) % 360 - 180)


def _metres_per_degree(latitude: float) -> Array:
    """Eastward and northward."""
    flattening = 1 - ECCENTRICITY_SQUARED * math.sin(math.radians(latitude)) ** 2
    across = math.radians(EQUATORIAL_RADIUS) / math.sqrt(flattening)
    meridian = across * (1 - ECCENTRICITY_SQUARED) / flattening
    return np.array([across * math.cos(math.radians(latitude)), meridian])
