"""The masks and the annotated pictures that a replay leaves behind on request."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from station.errors import InputError
from station.images.camera import FolderCamera
from station.images.folder import Shot
from station.images.pictures import write_png
from station.line.fruit import Record
from station.parallel import in_parallel
from station.vision.compiled import Bytes
from station.vision.drawing import annotated, captioned, label_image, legend_of
from station.vision.stages import with_stages
from station.vision.view import View


@dataclass(frozen=True)
class Illustrator:
    camera: FolderCamera
    masks: Path | None = None
    pictures: Path | None = None
    stages: bool = False
    _ungraded: dict[str, tuple[Bytes, View]] = field(default_factory=dict, init=False)
    """Each picture waits here for its fruit's grade."""

    def check(self, shots: list[Shot]) -> None:
        """Refuse output that would overwrite an image, or other output."""
        folders = [folder.resolve() for folder in (self.masks, self.pictures) if folder]
        if len({self.camera.root.resolve(), *folders}) <= len(folders):
            raise InputError("The images, masks and pictures each need a folder of their own.")
        names = Counter(_png(shot) for shot in shots if folders)
        if clash := next((name for name, count in names.items() if count > 1), None):
            raise InputError(f"Two images would both be drawn as {clash}. Rename one of them.")

    def __call__(self, shot: Shot) -> View:
        inspection, picture = self.camera.inspect(shot)
        if self.masks and picture:
            write_png(self.masks / _png(shot), label_image(inspection, picture.frame))
        if self.pictures and picture:
            drawn = annotated(inspection, picture.frame)
            drawn = with_stages(drawn, inspection) if self.stages else drawn
            self._ungraded[shot.name] = drawn, inspection.view
        return inspection.view

    def captioned(
        self, results: Iterable[tuple[list[Shot], Record]]
    ) -> Iterator[tuple[list[Shot], Record]]:
        """Pass `results` on, and write each fruit's pictures as its grade goes by."""
        return in_parallel(self._write, results) if self.pictures else iter(results)

    def _write(self, result: tuple[list[Shot], Record]) -> tuple[list[Shot], Record]:
        shots, record = result
        for shot in shots:
            if self.pictures and shot.name in self._ungraded:
                drawn, view = self._ungraded.pop(shot.name)
                picture = captioned(drawn, record.title, record.reason, legend_of(view))
                write_png(self.pictures / _png(shot), picture)
        return result


def _png(shot: Shot) -> PurePosixPath:
    return PurePosixPath(shot.name).with_suffix(".png")
