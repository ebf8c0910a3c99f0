"""A lot's pack-out, as figures, as CSV and as a printable page."""

import io
import sqlite3
from collections import Counter
from dataclasses import dataclass

import jinja2

from station.config.recipe import RECHECK
from station.errors import InputError
from station.records.budgets import without_features
from station.records.database import NO_LOT
from station.records.gaps import when
from station.records.packout import Packed, about_weights, cartons_of
from station.records.totals import HISTOGRAMS, THINNED, UNSTORED, bars_of, lines_of
from station.spreadsheet import row_writer

_ITS_FRUIT = "fruit WHERE lot_id = :lot"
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


@dataclass(frozen=True, slots=True)
class Report:
    lot: dict[str, object]
    lines: list[Line]
    rechecks: dict[str, int]
    histograms: dict[str, dict[int, int]]
    gaps: list[str]
    thinned: list[str]
    """What is no longer kept for each fruit, though the figures above include it."""
    cartons: list[Packed]

    @property
    def about_weights(self) -> str:
        return about_weights(sum(line.weighed for line in self.lines), self.count)

    @property
    def count(self) -> int:
        return sum(line.count for line in self.lines)

    def totals(self, by: str) -> list[tuple[str, int, float]]:
        """The count and the weight in kg for each `outlet` or each `grade`."""
        counts, weights = Counter[str](), dict[str, float]()
        for line in self.lines:
            key = getattr(line, by)
            counts[key] += line.count
            weights[key] = weights.get(key, 0) + (line.weight_kg or 0)
        return [(key, count, weights[key]) for key, count in counts.most_common()]


def latest_lot(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT coalesce(max(id), ?) FROM lots", (NO_LOT,)).fetchone()[0])


def lot_report(db: sqlite3.Connection, lot_id: int) -> Report:
    found = db.execute("SELECT * FROM lots WHERE id = ?", (lot_id,)).fetchone()
    if found is None and lot_id != NO_LOT:
        raise InputError(f"There is no lot {lot_id}.")
    lot = dict(
        found
        or {"id": NO_LOT, "grower": "", "variety": "", "recipe": "", "started": None, "ended": None}
    )
    with db:
        db.execute("BEGIN")  # so that every table below counts the same fruit
        counted = f"""({lines_of(_ITS_FRUIT)} UNION ALL SELECT lot_id, outlet, grade, size_class,
            doubt, count, weight_g, least_mm, weighed FROM totals WHERE lot_id = :lot)"""
        query = f"""SELECT outlet, grade, size_class, sum(count), round(sum(weight_g) / 1000, 3),
            sum(weighed)
            FROM {counted} GROUP BY 1, 2, 3 ORDER BY 1, 2, min(least_mm)"""
        lines = [Line(*row) for row in db.execute(query, {"lot": lot_id})]
        query = f"SELECT doubt, sum(count) FROM {counted} WHERE outlet = :outlet GROUP BY 1"
        rechecks = dict(db.execute(query, {"lot": lot_id, "outlet": RECHECK}).fetchall())
        histograms = {HISTOGRAMS[name][0]: _histogram(db, lot_id, name) for name in HISTOGRAMS}
        thinned, cartons = _thinned(db, lot_id), cartons_of(db, lot_id)
    query = """SELECT text FROM events
        WHERE kind = 'gap' AND coalesce(lot_id = ?, time BETWEEN ? AND ?)"""
    span = lot["started"] or 0, lot["ended"] or 1e18
    gaps = [text for (text,) in db.execute(query, (lot_id, *span))]
    return Report(lot, lines, rechecks, histograms, gaps, thinned, cartons)


def as_csv(report: Report) -> str:
    write = row_writer(stream := io.StringIO())
    columns = ["outlet", "grade", "size_class", "count", "weight_kg"]
    columns += ["weighed"] * any(line.weighed for line in report.lines)
    write(("lot", "grower", "variety", *columns))
    lot = report.lot["id"], report.lot["grower"], report.lot["variety"]
    for line in report.lines:
        write((*lot, *(getattr(line, column) for column in columns)))
    return "\ufeff" + stream.getvalue()  # without the mark, Excel garbles a grower's accents


def as_html(report: Report, whole_page: bool = True) -> str:
    """A page that needs no other file, or just its body for the console to frame."""
    pages = jinja2.Environment(loader=jinja2.PackageLoader("station.records"), autoescape=True)
    pages.filters["when"] = when
    return pages.get_template("page.html" if whole_page else "report.html").render(report=report)


def _thinned(db: sqlite3.Connection, lot_id: int) -> list[str]:
    query = "SELECT cause, sum(count) FROM totals WHERE lot_id = ? GROUP BY 1"
    said = [_NO_ROW[cause].format(count) for cause, count in db.execute(query, (lot_id,))]
    if count := without_features(db, lot_id):
        said.append(f"{count} fruit keep their records, but their feature vectors were thinned.")
    return said


def _histogram(db: sqlite3.Connection, lot_id: int, name: str) -> dict[int, int]:
    _, width, _ = HISTOGRAMS[name]
    query = f"""SELECT start, sum(count) FROM ({bars_of(_ITS_FRUIT, name)}
        UNION ALL SELECT * FROM bars WHERE lot_id = :lot AND figure = :name) GROUP BY 1"""
    counts = dict(db.execute(query, {"lot": lot_id, "name": name}).fetchall())
    return {
        start: counts.get(start, 0)
        for start in range(min(counts, default=1), max(counts, default=0) + 1, width)
    }
