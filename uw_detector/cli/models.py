"""List the shipped models, and every architecture that can be trained."""

from __future__ import annotations

import argparse

from uw_detector.model.architecture_names import ARCHITECTURES
from uw_detector.model.catalog import shipped_models
from uw_detector.reporting.tables import Table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def run(args: argparse.Namespace) -> None:
    shipped = shipped_models()
    rows = [
        (name, "shipped" if name in shipped else "to train", " + ".join((base, *switches)))
        for name, (base, switches) in ARCHITECTURES.items()
    ]
    print(Table(("name", "weights", "architecture"), rows, text_columns=3))
