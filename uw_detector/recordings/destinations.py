"""Where outputs go. A folder, like a file, appears only once it is whole."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from uw_detector.errors import UwDetectorError
from uw_detector.support.files import refuse_existing


def check_destination(path: Path, source: Path, overwrite: bool, folder: bool) -> None:
    if source.resolve().is_relative_to(path.resolve()):
        raise UwDetectorError(f"{path} is or holds the input: choose another name")
    if path.exists() and path.is_dir() != folder:
        raise UwDetectorError(f"{path} exists and is not a {'folder' if folder else 'file'}")
    if not (path.is_dir() and not any(path.iterdir())):
        refuse_existing(path, overwrite)


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Yields a scratch path, whose files then move into `folder`. Its other files stay."""
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(
        prefix=".partial-", dir=folder if folder.is_dir() else folder.parent
    ) as parent:
        scratch = Path(parent) / folder.name
        yield scratch
        _move(scratch, folder)


def _move(source: Path, target: Path) -> None:
    if source.is_dir() and target.is_dir():
        for entry in source.iterdir():
            _move(entry, target / entry.name)
    else:
        source.replace(target)
