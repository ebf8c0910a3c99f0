"""What a replay writes: a row for each fruit."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from station.files import replacing
from station.images.groups import read_table
from station.line.fruit import Record
from station.spreadsheet import row_writer

_FIGURES = {"diameter_mm": 2, "weight_g": 1, "roundness": 3, "defect_pct": 2, "defect_mm2": 1}
_SKIN_FIGURES = {
    "defect_count": 1,
    "decay_pct": 2,
    "damage_pct": 2,
    "blemish_pct": 2,
    "blush_pct": 1,
    "green_pct": 1,
}
COLUMNS = (
    *("file", "fruit_id", "status", "model_grade", "confidence", "grade", "size_class", "outlet"),
    *_FIGURES,
    *("reason", "lane", "views", "seen_pct"),
    *_SKIN_FIGURES,
    *("colour_band", "carton"),
)


class Row(NamedTuple):
    file: str
    label: str | None
    """The subfolder that the fruit's first image is in."""
    record: Record


class Outcome(NamedTuple):
    label: str | None
    grade: str
    """Or else its status."""
    outlet: str


def write_results(path: Path, results: Iterable[Row]) -> Counter[Outcome]:
    counts = Counter[Outcome]()
    with (
        replacing(path) as draft,
        draft.open("w", newline="", encoding="utf-8", errors="backslashreplace") as stream,
    ):
        write = row_writer(stream)
        write(COLUMNS)
        for file, label, record in results:
            write(result_row(file, record))
            grade = record.verdict.grade or record.verdict.status
            counts[Outcome(label, grade, record.outlet or "")] += 1
    return counts


def result_row(file: str, record: Record) -> tuple[object, ...]:
    v = record.verdict
    grading = v.status, v.model_grade, _rounded(v.confidence, 3), v.grade, v.size_class
    figures, of_skin = (
        [_rounded(getattr(v, name), digits) for name, digits in each.items()]
        for each in (_FIGURES, _SKIN_FIGURES)
    )
    seen = record.lane + 1, record.views, _rounded(v.seen_pct, 1)
    return (
        file,
        record.fruit_id,
        *grading,
        record.outlet,
        *figures,
        record.reason,
        *seen,
        *of_skin,
        *(v.colour_band, record.carton_id),
    )


def read_outcomes(path: Path) -> dict[str, str]:
    """From a results file: what became of each fruit, in a few words."""
    rows = read_table(path, ("file", "status", "outlet", "grade"), optional=("outlet", "grade"))
    outcomes, seen = {}, Counter[str]()
    for _, (file, status, outlet, grade) in rows:
        seen[file] += 1  # a video has many fruit
        name = file if seen[file] == 1 else f"{file}, fruit {seen[file]}"
        outcomes[name] = f"{grade or status} to {outlet or 'unknown'}"
    return outcomes


def _rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(value, digits)
