"""What a replay writes: a row for each fruit, and masks and pictures on request."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from station.errors import InputError
from station.files import replacing
from station.images.camera import FolderCamera
from station.images.folder import Shot
from station.images.groups import read_table
from station.images.pictures import write_png
from station.line.fruit import Record
from station.spreadsheet import row_writer
from station.vision.drawing import annotated, label_image
from station.vision.view import View

_FIGURES = {"diameter_mm": 2, "weight_g": 1, "roundness": 3, "defect_pct": 2, "defect_mm2": 1}
COLUMNS = (
    *("file", "fruit_id", "status", "model_grade", "confidence", "grade", "size_class", "outlet"),
    *_FIGURES,
    "reason",
)


@dataclass(frozen=True)
class Illustrator:
    """Measures each image, and leaves its mask and its annotated picture behind."""

    camera: FolderCamera
    masks: Path | None = None
    pictures: Path | None = None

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
        for folder, draw in ((self.masks, label_image), (self.pictures, annotated)):
            if folder and picture:
                write_png(folder / _png(shot), draw(inspection, picture.frame))
        return inspection.view


def write_results(
    path: Path, results: Iterable[tuple[list[Shot], Record]]
) -> Counter[tuple[str, str]]:
    """Write the CSV file, and count the fruit by grade (or else status) and outlet."""
    counts = Counter[tuple[str, str]]()
    with (
        replacing(path) as draft,
        draft.open("w", newline="", encoding="utf-8", errors="backslashreplace") as stream,
    ):
        write = row_writer(stream)
        write(COLUMNS)
        for shots, record in results:
            write(result_row(shots[0].name, record))
            counts[record.verdict.grade or record.verdict.status, record.outlet or ""] += 1
    return counts


def result_row(file: str, record: Record) -> tuple[object, ...]:
    v = record.verdict
    grading = v.status, v.model_grade, _rounded(v.confidence, 3), v.grade, v.size_class
    figures = (_rounded(getattr(v, name), digits) for name, digits in _FIGURES.items())
    return (file, record.fruit_id, *grading, record.outlet, *figures, record.reason)


def read_outcomes(path: Path) -> dict[str, str]:
    """From a results file: what became of each fruit, in a few words."""
    rows = read_table(path, ("file", "status", "outlet", "grade"), optional=("outlet", "grade"))
    return {
        file: f"{grade or status} to {outlet or 'unknown'}"
        for _, (file, status, outlet, grade) in rows
    }


def _png(shot: Shot) -> PurePosixPath:
    return PurePosixPath(shot.name).with_suffix(".png")


def _rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(value, digits)
