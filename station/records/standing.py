"""How the line stands: all that it resumes with. It is kept in the database and nowhere else."""

import json
import sqlite3
import time

from pydantic import ValidationError
from pydantic_core import to_json

from station.config.document import Section
from station.line.routing import Assignment
from station.records.database import END_LOT, SET_NOTE, DamagedError, note


class Configured(Section):
    """What the config said when the line last read it, to tell what has been edited since."""

    shipped: str | None
    """The recipe's name, if it comes with station."""
    digest: str
    outlets: dict[str, Assignment]


class Standing(Section):
    version: int = 0
    """The one in use, which is the newest. It is 0 before the first."""
    recipe: str = ""
    """That version's name, in case its files are damaged."""
    lot_id: int | None = None
    configured: Configured | None = None
    latched: dict[str, str] = {}  # noqa: RUF012
    """Each latched alarm's code and detail."""
    belt_levels: dict[str, float] = {}  # noqa: RUF012
    """The usual light at each station."""
    tares: tuple[tuple[float | None, ...], ...] = ()
    """Each empty cup's weight in grams, by lane."""


def read_standing(db: sqlite3.Connection) -> Standing:
    """The lot is whichever one is open, so the two cannot disagree."""
    (lot_id,) = db.execute("SELECT max(id) FROM lots WHERE ended IS NULL").fetchone()
    notes = dict(db.execute("SELECT name, value FROM notes").fetchall())
    try:
        stored = {name: json.loads(notes[name]) for name in Standing.model_fields if name in notes}
        return Standing.model_validate(stored | {"lot_id": lot_id})
    except (json.JSONDecodeError, ValidationError) as error:
        raise DamagedError("its note of how the line stands is unreadable") from error


def store_standing(db: sqlite3.Connection, **fields: object) -> None:
    db.executemany(SET_NOTE, [(name, to_json(value).decode()) for name, value in fields.items()])


def next_fruit_id(db: sqlite3.Connection) -> int:
    (last,) = db.execute("SELECT coalesce(max(id), 0) FROM fruit").fetchone()
    return int(max(last + 1, note(db, "next_id")))


def next_lot_id(db: sqlite3.Connection) -> int:
    (last,) = db.execute("SELECT coalesce(max(id), 0) FROM lots").fetchone()
    return int(max(last + 1, note(db, "next_lot")))


def end_lot(db: sqlite3.Connection) -> None:
    db.execute(END_LOT, (time.time(),))


def start_lot(db: sqlite3.Connection, grower: str, variety: str, recipe: str) -> None:
    end_lot(db)
    row = next_lot_id(db), grower, variety, recipe, time.time()
    db.execute("INSERT INTO lots VALUES (?, ?, ?, ?, ?, NULL)", row)
