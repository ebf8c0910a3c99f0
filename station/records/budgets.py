"""Keeps pictures, feature vectors and fruit rows to their budgets. What people graded stays."""

import math
import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from typing import TYPE_CHECKING

from station.config.line import Records
from station.records.database import SET_NOTE, note
from station.records.tally import untally
from station.records.totals import THINNED, add_to_totals

if TYPE_CHECKING:  # it loads all of vision, which a report should not wait for
    from station.records.album import Snapshot

# Pictures are dropped in this order, and the oldest first. The last kind never is.
GOOD, REJECTED_OR_DOUBTFUL, CORRECTED = range(3)
SPARED = "spared"
"""The note of the last `seq` that 0.1.0 stored. That release promised to delete no fruit."""
TAUGHT = "SELECT fruit_id FROM corrections UNION ALL SELECT fruit_id FROM marks"

_COUNTED_AT_ONCE = 20_000
_THINNED_AT_ONCE = 2000
_SPAN = "fruit WHERE seq > ? AND seq <= ?"
_UNGRADED = f"{_SPAN} AND id NOT IN ({TAUGHT})"

type Picture = tuple[int, int, int, Snapshot]
"""The fruit's id, the station, the worth and the picture."""
type Span = tuple[int, int]


def _drop_features(db: sqlite3.Connection, span: Span) -> None:
    db.execute(f"DELETE FROM views WHERE fruit_id IN (SELECT id FROM {_UNGRADED})", span)


def _drop_fruit(db: sqlite3.Connection, span: Span) -> None:
    untally(db, _UNGRADED, span)
    add_to_totals(db, THINNED, _UNGRADED, span)
    db.execute(f"DELETE FROM {_UNGRADED}", span)


@dataclass(frozen=True, slots=True)
class _Budget:
    """It holds the fruit whose `seq` is after its `thinned` note, up to its `counted` note."""

    name: str
    size: str
    """The bytes that a fruit takes, with its share of indexes and of part-filled pages."""
    drop: Callable[[sqlite3.Connection, Span], None]
    first: _Budget | None = None
    """What is found through these rows, and so must go before they do."""

    def keep_to(self, db: sqlite3.Connection, most_bytes: float, to_seq: int = 0) -> None:
        """Thin a step's worth, and in any case up to `to_seq`."""
        names = [f"{self.name} {what}" for what in ("thinned", "counted", "bytes")]
        was = thinned, counted, held = [int(note(db, name)) for name in names]
        thinned = max(thinned, int(note(db, SPARED)))
        counted = max(counted, thinned)
        # The newest stays, or SQLite would give out its `seq` again.
        (newest,) = db.execute("SELECT coalesce(max(seq), 0) FROM fruit").fetchone()
        sizes = f"SELECT seq, {self.size} FROM {_SPAN} ORDER BY seq LIMIT ?"
        for seq, size in db.execute(sizes, (counted, newest, _COUNTED_AT_ONCE)).fetchall():
            counted, held = seq, held + size
        if held > most_bytes or thinned < to_seq:
            start = thinned
            for seq, size in db.execute(sizes, (start, min(counted, newest - 1), _THINNED_AT_ONCE)):
                if held <= most_bytes and seq > to_seq:
                    break
                thinned, held = seq, held - size
            if self.first:
                self.first.keep_to(db, math.inf, thinned)
            self.drop(db, (start, thinned))
        if was != [thinned, counted, held]:
            db.executemany(SET_NOTE, zip(names, (thinned, counted, held), strict=True))


_FEATURES = _Budget(
    "features",
    "(SELECT coalesce(sum(length(features) * 11 / 10 + 50), 0) FROM views WHERE fruit_id = id)",
    _drop_features,
)
_FRUIT = _Budget(
    "fruit", "length(reason) + coalesce(length(own_kinds), 0) + 290", _drop_fruit, _FEATURES
)


def spare_all(db: sqlite3.Connection) -> None:
    """Leave the fruit that are stored so far out of the budgets."""
    db.execute("REPLACE INTO notes SELECT ?, coalesce(max(seq), 0) FROM fruit", (SPARED,))


def thin(db: sqlite3.Connection, budgets: Records) -> None:
    """One short step, so that a lowered budget never holds up the records."""
    if budgets.thin_old_records and note(db, SPARED):
        db.execute("DELETE FROM notes WHERE name = ?", (SPARED,))
        for budget in (_FEATURES, _FRUIT):  # they are counted again, from the first
            db.execute("DELETE FROM notes WHERE name GLOB ?", (f"{budget.name} *",))
    _FEATURES.keep_to(db, budgets.features_mb * 1e6)
    _FRUIT.keep_to(db, budgets.fruit_mb * 1e6)


def without_features(db: sqlite3.Connection, lot_id: int) -> int:
    """How many of a lot's fruit have a row, but have had their vectors thinned."""
    span = note(db, SPARED), note(db, "features thinned")
    query = f"SELECT count(*) FROM {_UNGRADED} AND lot_id = ?"
    return int(db.execute(query, (*span, lot_id)).fetchone()[0])


def add_pictures(db: sqlite3.Connection, pictures: Sequence[Picture], budgets: Records) -> None:
    was = held = int(note(db, "picture_bytes"))
    for fruit_id, station, worth, snapshot in pictures:
        size = len(snapshot.jpeg) + len(snapshot.outline) + len(snapshot.defects)
        row = fruit_id, station, worth, size, *astuple(snapshot)
        db.execute("INSERT INTO pictures VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        held += size
    if held > (most := budgets.pictures_mb * 1e6):
        graded = "SELECT total(bytes) FROM pictures WHERE worth = ?"
        most += db.execute(graded, (CORRECTED,)).fetchone()[0]
    if held > most:
        # The newest are spared while there are others, since the live page shows them.
        query = """SELECT rowid, bytes, fruit_id >= (SELECT max(fruit_id) FROM pictures)
            FROM pictures WHERE worth < ? ORDER BY worth, fruit_id LIMIT 2000"""
        for rowid, size, _ in sorted(db.execute(query, (CORRECTED,)), key=lambda row: row[2]):
            if held > most:
                db.execute("DELETE FROM pictures WHERE rowid = ?", (rowid,))
                held -= size
    if held != was:
        db.execute(SET_NOTE, ("picture_bytes", held))
