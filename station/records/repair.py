"""A new database from whatever is sound in a damaged one. Call it with the folder's lock."""

import contextlib
import sqlite3
import time
from pathlib import Path

from station.records import gaps
from station.records.budgets import spare_all
from station.records.database import (
    SET_NOTE,
    create_database,
    format_of,
    is_damage,
    open_file,
)
from station.records.folder import DATABASE, SIDE_FILES, set_aside
from station.records.migrations import carry_over_notes
from station.records.recovery import deduce_standing, latch_damage
from station.records.standing import read_standing
from station.records.tally import forget_tallies

_TABLES = (
    *("lots", "fruit", "totals", "bars", "cartons"),
    *("corrections", "marks", "events", "views", "pictures"),
)
_BATCH = 512
_LAST_ROWID = 2**62
_PATIENCE = 10_000  # unreadable rows that are tried one by one, before the steps grow
# Without these, their fruit would have no report, and the next lots would inherit them.
_LOST_LOTS = """INSERT OR IGNORE INTO lots
    SELECT lot_id, 'unknown', 'unknown', 'unknown', coalesce(min(time), 0), coalesce(max(time), 0)
    FROM (SELECT lot_id, time FROM fruit UNION ALL SELECT lot_id, NULL FROM totals)
    WHERE lot_id GROUP BY 1"""

type Hole = tuple[int, int]
"""The rowids either side of some that could not be read."""


def repair(state_dir: Path) -> str:
    """Keep the damaged file aside, latch an alarm, and say what happened."""
    path, draft = state_dir / DATABASE, state_dir / f"{DATABASE}.repaired"
    for stale in state_dir.glob(f"{draft.name}*"):
        stale.unlink()
    create_database(draft)
    with contextlib.closing(open_file(draft)) as new, new:
        lost = _salvage(path, new)
        if lost is None or "notes" in lost:
            # The clock gives ids that surely follow any that were lost.
            new.execute(SET_NOTE, ("next_id", int(time.time() * 1000)))
            spare_all(new)  # since some of them may be 0.1.0's
        new.execute("REPLACE INTO notes SELECT 'picture_bytes', total(bytes) FROM pictures")
        try:
            standing = read_standing(new)
        except sqlite3.DatabaseError:
            new.execute("DELETE FROM notes WHERE typeof(value) = 'text'")
            standing = read_standing(new)
        if not standing.version:
            deduce_standing(new, state_dir, 0, None)
        what = "all its lots and fruit are lost"
        if lost is not None:
            what = f"some of its {', '.join(lost)} are lost" if lost else "no record is lost"
        text = f"{DATABASE} was damaged or missing, and {what}. The old file is kept in aside/"
        latch_damage(new, text)
    # It is linked and not moved, so that a crash leaves either the old file or the new.
    aside = set_aside(state_dir, [state_dir / name for name in SIDE_FILES], "damaged")
    if path.exists():
        (aside / DATABASE).hardlink_to(path)
    draft.replace(path)
    return f"{text}."


def _salvage(path: Path, new: sqlite3.Connection) -> list[str] | None:
    """Return the tables that lost rows, or None if nothing can be read."""
    if not (path.exists() and path.stat().st_size):  # opening an empty file deletes its log
        return None
    with contextlib.closing(sqlite3.connect(path)) as old:
        old.text_factory = lambda text: text.decode(errors="replace")
        try:
            old.execute("PRAGMA writable_schema = ON")  # so that a file cut short still opens
            if not old.execute("SELECT name FROM sqlite_schema").fetchall():
                return None
        except sqlite3.DatabaseError as error:
            if is_damage(error):
                return None
            raise
        holes = {table: _copy(old, new, table) for table in _TABLES}
        lost = [table for table in _TABLES if holes[table]]
        try:
            new.executemany(SET_NOTE, old.execute("SELECT * FROM notes").fetchall())
            if format_of(old) == 1:
                carry_over_notes(new)
        except sqlite3.DatabaseError:
            lost.append("notes")
    forget_tallies(new)
    new.execute(_LOST_LOTS)
    _tell_the_lots(new, holes)
    return lost


def _copy(old: sqlite3.Connection, new: sqlite3.Connection, table: str) -> list[Hole]:
    names = [row[1] for row in old.execute(f"PRAGMA table_info({table})")]
    if not names:
        return []
    read = f"SELECT rowid, * FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT ?"
    write = (
        f"INSERT OR IGNORE INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})"
    )
    holes, last, after, batch, failures = [], 0, 0, _BATCH, 0
    while after < _LAST_ROWID:
        try:
            rows = old.execute(read, (after, batch)).fetchall()
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            if batch == 1:
                failures += 1
                after += 2 ** max(failures - _PATIENCE, 0)
            batch = max(batch // 2, 1)
            continue
        if not rows:
            break
        if failures:
            holes.append((last, rows[0][0]))
        new.executemany(write, (row[1:] for row in rows))
        last = after = max(rows[-1][0], after + 1)
        batch, failures = min(2 * batch, _BATCH), 0
    return holes + [(last, _LAST_ROWID)] * bool(failures)


def _tell_the_lots(db: sqlite3.Connection, holes: dict[str, list[Hole]]) -> None:
    lots = [0, *(lot for (lot,) in db.execute("SELECT id FROM lots"))]
    lot_at = "SELECT coalesce((SELECT lot_id FROM fruit WHERE seq = ?), ?)"
    for before, after in holes["fruit"]:
        (first,), (last,) = (
            db.execute(lot_at, end).fetchone() for end in ((before, 0), (after, lots[-1]))
        )
        count = "Some" if after == _LAST_ROWID else f"Up to {after - before - 1}"
        for lot in lots:
            if min(first, last) <= lot <= max(first, last):
                gaps.Gap(lot, "damage", f"{count} fruit were lost to a damaged file.").store(db)
    for lot in lots if holes["totals"] or holes["bars"] else ():
        gaps.Gap(lot, "damage", "Totals of thinned fruit may be lost to a damaged file.").store(db)
