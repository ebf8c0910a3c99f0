"""Lots and the log, searched a page at a time, the newest first."""

import sqlite3
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from station.config.recipe import RECHECK
from station.records.report import Line, lines_in
from station.records.tally import is_behind

LOTS, EVENTS = 15, 50
_LAST = 2**62


@dataclass(frozen=True, slots=True)
class LotTotals:
    count: int
    rechecked: int
    grades: dict[str, int]
    """Of the fruit that reached an outlet."""
    weight_kg: float

    @classmethod
    def of(cls, lines: list[Line]) -> LotTotals:
        packed = [line for line in lines if line.packed]
        return cls(
            sum(line.count for line in lines),
            sum(line.count for line in lines if line.outlet == RECHECK),
            {n.grade: sum(m.count for m in packed if m.grade == n.grade) for n in packed},
            sum(line.weight_kg or 0 for line in lines),
        )


def lot_totals(db: sqlite3.Connection, lot_id: int) -> LotTotals | None:
    """None while the lot is still being counted."""
    return None if is_behind(db, lot_id) else LotTotals.of(lines_in(db, lot_id))


def find_lots(
    db: sqlite3.Connection, words: str = "", day: date | None = None, before: int | None = None
) -> list[sqlite3.Row]:
    """Each word must be the lot's number, or be in its grower, variety or recipe."""
    start, end = _span(day)
    query = """SELECT * FROM lots WHERE id < ? AND started < ? AND coalesce(ended, 1e18) >= ?
        ORDER BY id DESC"""
    found: list[sqlite3.Row] = []
    for lot in db.execute(query, (before or _LAST, end, start)):
        text = f"{lot['grower']} {lot['variety']} {lot['recipe']}".casefold()
        if all(word == str(lot["id"]) or word in text for word in words.casefold().split()):
            found.append(lot)
        if len(found) == LOTS:
            break
    return found


def find_events(
    db: sqlite3.Connection,
    words: str = "",
    kind: str = "",
    day: date | None = None,
    before: int | None = None,
) -> list[sqlite3.Row]:
    """Each comes with the `lot` that was open at the time, if any."""
    # SQLite's own LIKE and lower() know only ASCII, and a grower may be Müller.
    db.create_function("folded", 1, str.casefold, deterministic=True)
    wanted = words.casefold().split()[:8]
    text = "who || ' ' || text"
    matches = [f"instr({'lower' if w.isascii() else 'folded'}({text}), ?)" for w in wanted]
    kinds = {"alarms": "kind != 'action'", "actions": "kind = 'action' AND code != 'correct'"}
    kinds["teaching"] = "code = 'correct'"
    terms = " AND ".join(["seq < ? AND time >= ? AND time < ?", kinds.get(kind, "1"), *matches])
    query = f"""SELECT *, coalesce(lot_id, (SELECT id FROM lots WHERE started <= time
            AND time <= coalesce(ended, 1e18) ORDER BY id DESC LIMIT 1)) AS lot
        FROM events WHERE {terms} ORDER BY seq DESC LIMIT {EVENTS}"""
    return db.execute(query, (before or _LAST, *_span(day), *wanted)).fetchall()


def _span(day: date | None) -> tuple[float, float]:
    if day is None:
        return 0, 1e18
    midnight = datetime(day.year, day.month, day.day)
    return midnight.timestamp(), (midnight + timedelta(1)).timestamp()
