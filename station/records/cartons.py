"""Cartons as the database holds them. Those not yet taken are what the line resumes with."""

import json
import sqlite3
from collections.abc import Iterable
from dataclasses import asdict, fields

from station.line.cartons import Carton, Ending, Leftovers
from station.records.database import NO_LOT, note, text_note

_FIELDS = tuple(field.name for field in fields(Carton))
_STORE = f"""INSERT INTO cartons ({", ".join(_FIELDS)}, begun)
    VALUES ({", ".join(f":{name}" for name in _FIELDS)}, :at)
    ON CONFLICT (id) DO UPDATE SET {", ".join(f"{name} = :{name}" for name in _FIELDS[1:])}"""
_CLOSE = """UPDATE cartons SET closed = :at, seq = (SELECT coalesce(max(seq), 0) + 1 FROM cartons)
    WHERE id = :id AND closed IS NULL"""


def store_cartons(db: sqlite3.Connection, changes: Iterable[tuple[Carton, float]]) -> None:
    """Each comes with the time of its change."""
    for carton, at in changes:
        row = asdict(carton) | {"lot_id": carton.lot_id or NO_LOT, "at": at}
        db.execute(_STORE, row)
        if carton.ending:
            db.execute(_CLOSE, row)


def read_leftovers(db: sqlite3.Connection) -> Leftovers:
    """Call it before the run first marks the records, which hides how the last one ended."""
    rows = db.execute(f"SELECT {', '.join(_FIELDS)} FROM cartons WHERE NOT taken ORDER BY id")
    cartons = tuple(map(_carton, rows))
    (last,) = db.execute("SELECT coalesce(max(id), 0) FROM cartons").fetchone()
    on_belt = sum(json.loads(text_note(db, "on_belt") or "{}").values())
    return Leftovers(cartons, last + 1, unsure=bool(note(db, "alive") and on_belt))


def _carton(row: sqlite3.Row) -> Carton:
    stored = dict(row)
    stored["lot_id"] = row["lot_id"] or None
    stored["ending"] = row["ending"] and Ending(row["ending"])
    stored["unsure"], stored["taken"] = bool(row["unsure"]), bool(row["taken"])
    return Carton(**stored)
