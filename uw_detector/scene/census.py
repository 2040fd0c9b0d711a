"""Decides which tracks are animals, and counts them by class."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from uw_detector import options
from uw_detector.scene.tracking import Tracked

MIN_SHARE = 0.3  # of the frames that showed its place; a false alarm comes and goes


@dataclass
class Evidence:
    """What speaks for one track being an animal."""

    sightings: int = 0
    misses: int = 0
    scores: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

    @property
    def class_name(self) -> str:
        return max(self.scores, key=self.scores.__getitem__)

    @property
    def confidence(self) -> float:
        """The mean score, to which a sighting as another class adds nothing."""
        return self.scores[self.class_name] / self.sightings


class Census:
    def __init__(self, min_sightings: int = options.MIN_SIGHTINGS) -> None:
        self.min_sightings = min_sightings
        self._open: defaultdict[int, Evidence] = defaultdict(Evidence)
        self._closed: Counter[str] = Counter()
        self._counted_before: set[int] = set()

    def add(self, tracked: Tracked, class_names: Sequence[str]) -> dict[int, Evidence]:
        """Takes in a frame. Returns the animals among the tracks that have ended, by id."""
        rows = tracked.ids.tolist(), tracked.found.class_ids.tolist(), tracked.found.scores.tolist()
        for track, class_id, score in zip(*rows, strict=True):
            evidence = self._open[track]
            evidence.sightings += 1
            evidence.scores[class_names[class_id]] += score
        for track in tracked.missed.tolist():
            self._open[track].misses += 1
        ended = tracked.ended.tolist()
        animals = {track: self._open[track] for track in ended if self._is_animal(track)}
        self._closed.update(it.class_name for it in animals.values())
        for track in ended:
            del self._open[track]
            self._counted_before.discard(track)
        return animals

    def still_tracked(self) -> dict[int, Evidence]:
        """The animals whose tracks have not ended, by id."""
        return {track: it for track, it in self._open.items() if self._is_animal(track)}

    def counts(self) -> Counter[str]:
        return self._closed + Counter(it.class_name for it in self.still_tracked().values())

    def reset(self) -> None:
        """Starts from zero. An animal that has been counted stays out of the new count."""
        self._counted_before.update(self.still_tracked())
        self._closed.clear()

    def _is_animal(self, track: int) -> bool:
        evidence = self._open[track]
        needed = max(self.min_sightings, MIN_SHARE * (evidence.sightings + evidence.misses))
        return evidence.sightings >= needed and track not in self._counted_before
