"""The `uw-detector` command. Each public module here is one subcommand.

A module's docstring is its help. It has `add_arguments(parser)` and `run(args)`, and imports
anything heavy inside `run`, so that `--help` answers at once.
"""

from __future__ import annotations

import argparse
import io
import logging
import os
import pkgutil
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from uw_detector import __version__
from uw_detector.cli import _signals
from uw_detector.errors import UwDetectorError, explain_missing_module
from uw_detector.video.names import without_secrets

PROGRAM = "uw-detector"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {without_secrets(message)} (see --help)\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog=PROGRAM, description="Find animals on the seabed.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for entry in pkgutil.iter_modules(__path__):
        if not entry.name.startswith("_"):
            module = import_module(f"{__name__}.{entry.name}")
            command = commands.add_parser(
                entry.name.replace("_", "-"), help=module.__doc__, description=module.__doc__
            )
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def _interrupt(number: int) -> NoReturn:
    """As an exception, so that half-written outputs are cleared away."""
    raise KeyboardInterrupt(number)


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a class name in an ASCII locale
    # Faults are told in our own words.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "ERROR")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("uw_detector").setLevel(logging.INFO)
    try:
        with _signals.handled(_interrupt):
            return int(args.run(args) or 0)
    except KeyboardInterrupt as stop:
        return 128 + int(stop.args[0] if stop.args else signal.SIGINT)
    except ModuleNotFoundError as error:
        message = explain_missing_module(error)
    except (UwDetectorError, OSError) as error:
        message = str(error)
    print(f"{PROGRAM}: {message}", file=sys.stderr)
    return 1
