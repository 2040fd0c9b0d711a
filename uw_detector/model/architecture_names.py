"""What each architecture's name stands for. nets/architectures.py builds them."""

from itertools import combinations
from typing import NamedTuple


class Architecture(NamedTuple):
    base: str
    switches: tuple[str, ...] = ()


def _ablations(name: str, base: str, switches: dict[str, str]) -> dict[str, Architecture]:
    """A paper's model, its baseline, and the rows between, named by their letters: `bse-bs`."""
    rows = {name: Architecture(base, tuple(switches.values())), base.lower(): Architecture(base)}
    for count in range(1, len(switches)):
        for letters in combinations(switches, count):
            chosen = tuple(switches[letter] for letter in letters)
            rows[f"{name}-{''.join(letters)}"] = Architecture(base, chosen)
    return rows


ARCHITECTURES = {
    **_ablations("bse", "YOLOv10n", {"b": "BiFPN", "s": "S_C2f", "e": "EMA"}),
    **_ablations("emr", "YOLOv8n", {"e": "EDSHead", "m": "MBFDown", "r": "RTRA"}),
    "swift": Architecture("swift"),
    "swift-lite": Architecture("swift", ("lite",)),
}


def current_name(stored: str, format_version: int) -> str:
    """Today's name for the architecture that a model or a checkpoint names."""
    return "swift-lite" if (stored, format_version) == ("swift", 1) else stored
