"""Running totals of the fruit that do have rows, so that no page has to read a whole lot."""

import sqlite3

from station.records.database import NO_LOT
from station.records.totals import TALLIED, add_to_totals, lines_of

_LEAST = 500  # an open lot's newest fruit are counted afresh by each reader, up to this many
_AT_ONCE = 10_000


def tallied_to(lot: str) -> str:
    """SQL for the `seq` up to which a lot's rows are in its totals. `lot` is SQL too."""
    return f"coalesce((SELECT seq FROM tallied WHERE tallied.lot_id = {lot}), 0)"


UNTALLIED = f"fruit WHERE lot_id = :lot AND seq > {tallied_to(':lot')}"
"""What a lot's totals lack, for `lines_of` and `bars_of`."""
COUNTED = f"""({lines_of(UNTALLIED)} UNION ALL SELECT lot_id, outlet, grade, size_class, doubt,
    count, weight_g, least_mm, weighed FROM totals WHERE lot_id = :lot)"""
"""Every fruit of a lot, once, in the shape of `lines_of`."""

_DUE = f"""SELECT lot, done FROM (
    SELECT id AS lot, ended, {tallied_to("lots.id")} AS done FROM lots
    UNION ALL SELECT {NO_LOT}, NULL, {tallied_to(str(NO_LOT))}
) WHERE EXISTS (SELECT 1 FROM fruit WHERE lot_id = lot AND seq > done + iif(ended, 0, {_LEAST}))
ORDER BY lot DESC LIMIT 1"""


def tally(db: sqlite3.Connection) -> bool:
    """One short step, for the newest lot that needs it. Return whether there was any to take."""
    if (due := db.execute(_DUE).fetchone()) is None:
        return False
    rows = "fruit WHERE lot_id = ? AND seq > ?"
    query = f"SELECT max(seq) FROM (SELECT seq FROM {rows} ORDER BY seq LIMIT {_AT_ONCE})"
    (last,) = db.execute(query, due).fetchone()
    add_to_totals(db, TALLIED, f"{rows} AND seq <= ?", (*due, last))
    db.execute("REPLACE INTO tallied VALUES (?, ?)", (due[0], last))
    return True


def untally(db: sqlite3.Connection, fruit: str, values: tuple[object, ...]) -> None:
    """Take out rows that are about to be deleted. `fruit` is `fruit WHERE ...`."""
    add_to_totals(db, TALLIED, f"{fruit} AND seq <= {tallied_to('fruit.lot_id')}", values, -1)


def is_behind(db: sqlite3.Connection, lot_id: int) -> bool:
    """Whether its totals would take long to complete, as they do just after an upgrade."""
    query = f"SELECT 1 FROM {UNTALLIED} LIMIT 1 OFFSET {_AT_ONCE}"
    return db.execute(query, {"lot": lot_id}).fetchone() is not None


def forget_tallies(db: sqlite3.Connection) -> None:
    """They are then taken again from whatever rows there are."""
    for table in ("totals", "bars"):
        db.execute(f"DELETE FROM {table} WHERE cause = ?", (TALLIED,))
    db.execute("DELETE FROM tallied")
