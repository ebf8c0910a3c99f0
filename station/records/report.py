"""A lot's pack-out, as figures, as CSV and as a printable page."""

import functools
import io
import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import jinja2

from station.config.recipe import RECHECK
from station.errors import InputError
from station.records import gaps
from station.records.budgets import without_features
from station.records.database import NO_LOT
from station.records.gaps import when
from station.records.packout import Packed, about_weights, cartons_of
from station.records.tally import COUNTED, UNTALLIED
from station.records.totals import (
    HISTOGRAMS,
    TALLIED,
    THINNED,
    UNACCOUNTED,
    UNSTORED,
    VERSION,
    bars_of,
)
from station.records.versions import Versions
from station.records.words import cause_label
from station.spreadsheet import row_writer

_COLUMNS = "lot", "grower", "variety", "outlet", "grade", "size_class", "count", "weight_kg"
_ABOUT_COLUMNS = "packed", "recipe", "versions", "started", "ended", "final"
_NO_ROW = {
    THINNED: "{} fruit are in these totals, but their own records were thinned to save space.",
    UNSTORED: "{} fruit are in these totals, but the disk would not take their own records.",
}


@dataclass(frozen=True, slots=True)
class Line:
    """The fruit of one grade and size that left by one outlet."""

    outlet: str
    grade: str
    size_class: str
    count: int
    weight_kg: float | None
    """Over those of them that could be sized."""
    weighed: int = 0
    """How many of them were weighed. The others' weights are estimated from the pictures."""

    @property
    def packed(self) -> bool:
        return self.outlet not in (RECHECK, UNACCOUNTED)


@dataclass(frozen=True, slots=True)
class RecipeUsed:
    name: str
    version: int
    count: int


@dataclass(frozen=True, slots=True)
class Report:
    lot: dict[str, object]
    lines: list[Line]
    rechecks: dict[str, int]
    histograms: dict[str, dict[int, int]]
    gaps: list[str]
    thinned: list[str]
    """What is no longer kept for each fruit, though the figures above include it."""
    recipes: list[RecipeUsed]
    on_belt: int
    """Its fruit that have yet to land, and are in none of the figures."""
    cartons: list[Packed]
    grades: list[str]
    """Those of its recipes, from the best."""

    @property
    def about_weights(self) -> str:
        return about_weights(sum(line.weighed for line in self.lines), self.count)

    @property
    def count(self) -> int:
        return sum(line.count for line in self.lines)

    @property
    def is_final(self) -> bool:
        return bool(self.lot["ended"]) and not self.on_belt

    def totals(self, by: str) -> list[tuple[str, int, float]]:
        """The count and the weight in kg for each `outlet`, `grade` or `size_class`.

        A fruit that was rechecked or is unaccounted for was not packed, so it counts as just that.
        """
        counts, weights = Counter[str](), dict[str, float]()
        for line in self.lines:
            key = getattr(line, by) if line.packed else line.outlet
            counts[key] += line.count
            weights[key] = weights.get(key, 0) + (line.weight_kg or 0)
        ranked = [grade for grade in self.grades if grade in counts and by != "size_class"]
        return [(key, counts[key], weights[key]) for key in dict.fromkeys([*ranked, *counts])]


def latest_lot(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT coalesce(max(id), ?) FROM lots", (NO_LOT,)).fetchone()[0])


def lot_report(db: sqlite3.Connection, lot_id: int, versions: Versions | None = None) -> Report:
    """The `versions` give the names of the recipes that it ran under."""
    found = db.execute("SELECT * FROM lots WHERE id = ?", (lot_id,)).fetchone()
    if found is None and lot_id != NO_LOT:
        raise InputError(f"There is no lot {lot_id}.")
    lot = dict(
        found
        or {"id": NO_LOT, "grower": "", "variety": "", "recipe": "", "started": None, "ended": None}
    )
    with db:
        db.execute("BEGIN")  # so that every table below counts the same fruit
        lines, bars = lines_in(db, lot_id), bars_in(db, lot_id, [*HISTOGRAMS, VERSION])
        rechecks, on_belt = rechecks_in(db, lot_id), gaps.on_belt(db, lot_id)
        thinned, cartons = _thinned(db, lot_id), cartons_of(db, lot_id)
    histograms = {
        title: histogram(bars[name], width) for name, (title, width, _) in HISTOGRAMS.items()
    }
    recipes, grades = [], list[str]()
    for number, count in sorted(bars[VERSION].items()):
        kept = versions.settings(number) if versions else None
        recipes.append(RecipeUsed(kept.recipe.name if kept else "unknown", number, count))
        grades += kept.recipe.grades if kept else ()
    query = """SELECT text FROM events
        WHERE kind = 'gap' AND coalesce(lot_id = ?, time BETWEEN ? AND ?)"""
    span = lot["started"] or 0, lot["ended"] or 1e18
    missing = [text for (text,) in db.execute(query, (lot_id, *span))]
    return Report(
        lot, lines, rechecks, histograms, missing, thinned, recipes, on_belt, cartons, grades
    )


def as_csv(report: Report) -> str:
    write = row_writer(stream := io.StringIO())
    weighs = any(line.weighed for line in report.lines)
    write((*_COLUMNS, *["weighed"] * weighs, *_ABOUT_COLUMNS))
    names = "; ".join(dict.fromkeys(used.name for used in report.recipes)) or report.lot["recipe"]
    numbers = " ".join(str(used.version) for used in report.recipes)
    times = (when(cast("float | None", report.lot[key])) for key in ("started", "ended"))
    about = names, numbers, *times, "yes" if report.is_final else "no"
    lot = report.lot["id"], report.lot["grower"], report.lot["variety"]
    for line in report.lines:
        figures = line.outlet, line.grade, line.size_class, line.count, line.weight_kg
        write((*lot, *figures, *[line.weighed] * weighs, "yes" if line.packed else "no", *about))
    return "\ufeff" + stream.getvalue()  # without the mark, Excel garbles a grower's accents


def as_html(report: Report, whole_page: bool = True) -> str:
    """A page that needs no other file, or just its body for the console to frame."""
    return _pages().get_template("page.html" if whole_page else "report.html").render(report=report)


@functools.cache
def _pages() -> jinja2.Environment:
    pages = jinja2.Environment(loader=jinja2.PackageLoader("station.records"), autoescape=True)
    pages.filters |= {"when": when, "cause": cause_label}
    return pages


def lines_in(db: sqlite3.Connection, lot_id: int) -> list[Line]:
    query = f"""SELECT outlet, grade, size_class, sum(count), round(sum(weight_g) / 1000, 3),
        sum(weighed) FROM {COUNTED} GROUP BY 1, 2, 3 ORDER BY 1, 2, min(least_mm)"""
    return [Line(*row) for row in db.execute(query, {"lot": lot_id})]


def rechecks_in(db: sqlite3.Connection, lot_id: int) -> dict[str, int]:
    query = f"SELECT doubt, sum(count) FROM {COUNTED} WHERE outlet = :outlet GROUP BY 1"
    return dict(db.execute(query, {"lot": lot_id, "outlet": RECHECK}).fetchall())


def bars_in(db: sqlite3.Connection, lot_id: int, figures: Sequence[str]) -> dict[str, Counter[int]]:
    """Each figure's counts, by where its bars start. A figure may stand for several names."""
    stored = """SELECT lot_id, figure, start, count FROM bars WHERE lot_id = :lot
        AND EXISTS (SELECT 1 FROM json_each(:figures) WHERE instr(figure, value) = 1)"""
    query = " UNION ALL ".join([stored, *(bars_of(UNTALLIED, figure) for figure in figures)])
    bars = defaultdict[str, Counter[int]](Counter)
    for _, name, start, count in db.execute(query, {"lot": lot_id, "figures": json.dumps(figures)}):
        bars[name][start] += count
    return bars


def histogram(counts: Counter[int], width: int) -> dict[int, int]:
    """With the empty bars between the first and the last."""
    starts = range(min(counts, default=1), max(counts, default=0) + 1, width)
    return {start: counts[start] for start in starts}


def _thinned(db: sqlite3.Connection, lot_id: int) -> list[str]:
    query = "SELECT cause, sum(count) FROM totals WHERE lot_id = ? AND cause != ? GROUP BY 1"
    said = [_NO_ROW[cause].format(count) for cause, count in db.execute(query, (lot_id, TALLIED))]
    if count := without_features(db, lot_id):
        said.append(f"{count} fruit keep their records, but their feature vectors were thinned.")
    return said
