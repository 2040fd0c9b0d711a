"""A labelling tool's export, which may be zipped, and may lack the images."""

from __future__ import annotations

import atexit
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

from uw_detector.datasets.folders import UPLOAD_PREFIX, files_under
from uw_detector.datasets.splits import split_named
from uw_detector.errors import UwDetectorError
from uw_detector.imaging.files import is_image_name

MAX_EXPANSION, FREE_EXPANSION = 100, 2**30  # a ratio, which holds above this many bytes


def unzipped(archive: Path) -> Path:
    folder = _scratch(archive)
    try:
        with zipfile.ZipFile(archive) as packed:
            size = sum(entry.file_size for entry in packed.infolist())
            limit = max(MAX_EXPANSION * archive.stat().st_size, FREE_EXPANSION)
            if size > min(limit, shutil.disk_usage(folder).free):
                raise UwDetectorError(f"{archive} is {size / 1e9:.1f} GB unpacked: unpack it first")
            packed.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise UwDetectorError(f"cannot unpack {archive}: {error}") from error
    return folder


def with_images(root: Path, files: Sequence[Path], images: Path) -> Path:
    """A copy of an export, in links, with those `images` where its labels expect them."""
    folder, homes = _scratch(root), set()
    known = {it.stem: it for it in files_under(images) if is_image_name(it.name)}
    for file in files:
        place = file.relative_to(root)
        _link(folder / place, file)
        image = known.get(file.stem) or known.get(UPLOAD_PREFIX.sub("", file.stem))
        if image and file.suffix.lower() in (".txt", ".xml"):
            homes.add(
                home := Path(*("images" if it == "labels" else it for it in place.parent.parts))
            )
            _link(folder / home / f"{file.stem}{image.suffix}", image)
    # Only where the export lists its images: elsewhere, one with no labels would pass for empty.
    is_listed = any(it.suffix == ".txt" and split_named(it.stem) for it in files)
    for home in (homes if is_listed else ()) or (() if homes else [Path("images")]):
        for image in known.values():
            _link(folder / home / image.name, image)
    return folder


def _scratch(named_as: Path) -> Path:
    """It lasts as long as the program, since the images are read much later."""
    parent = tempfile.mkdtemp(prefix="uw_detector-")
    atexit.register(shutil.rmtree, parent, ignore_errors=True)
    (folder := Path(parent, named_as.resolve().name)).mkdir()
    return folder


def _link(place: Path, target: Path) -> None:
    if not place.exists():
        place.parent.mkdir(parents=True, exist_ok=True)
        place.symlink_to(target.absolute())
