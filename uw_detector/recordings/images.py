"""An image, or a folder of them, as a recording."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from uw_detector.datasets.folders import files_under
from uw_detector.errors import UwDetectorError
from uw_detector.imaging.files import is_image_name, natural_order, read_image
from uw_detector.recordings.recording import Frame, Recording, Stored, steady_stamp


class ImageRecording(Recording):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._folder = path if path.is_dir() else path.parent
        self._names = _images_under(path) if path.is_dir() else [path.name]
        self.length = len(self._names)
        if not self._names:
            raise UwDetectorError(f"{path} holds no images and no bag")

    def includes(self, path: Path) -> bool:
        """Whether this is one of the images, or a folder with some of them."""
        if not path.exists():
            return False
        folder, path = self._folder.resolve(), path.resolve()
        return any((folder / name).is_relative_to(path) for name in self._names)

    def _stored(self) -> Iterator[Stored]:
        for index, name in enumerate(self._names):
            yield Stored(name, partial(self._decode, name, steady_stamp(index, self.fps)))

    def _decode(self, name: str, stamp: int) -> Frame:
        return Frame(read_image(self._folder / name), name, stamp, file=self._folder / name)


def _images_under(folder: Path) -> list[str]:
    images = (path for path in files_under(folder) if is_image_name(path.name))
    return sorted((path.relative_to(folder).as_posix() for path in images), key=natural_order)
