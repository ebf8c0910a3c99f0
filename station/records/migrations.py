"""A state folder of an earlier format, brought up to today's. Call it with the folder's lock."""

import contextlib
import json
import sqlite3
from collections.abc import Callable
from pathlib import Path

from station.config import document
from station.config.document import Section
from station.errors import InputError, StationError
from station.records.backup import back_up
from station.records.budgets import spare_all
from station.records.database import (
    CARTONS,
    FORMAT,
    MARKS,
    PACKING_COLUMNS,
    SET_NOTE,
    TOTALS,
    connect,
    format_of,
    note,
)
from station.records.folder import ASIDE, FORMAT_1_STATE, set_aside
from station.records.recovery import deduce_standing, latch_damage
from station.records.standing import read_standing, store_standing
from station.records.versions import Versions


class _Format1State(Section):
    format: int
    configured: str | None = None
    version: int = 0
    lot_id: int | None = None
    latched: tuple[str, ...] = ()
    belt_levels: dict[str, float]


def _from_1(db: sqlite3.Connection, state_dir: Path) -> None:
    """Adding a column rewrites no row, however many there are."""
    for statement in (
        *(f"ALTER TABLE fruit ADD {kind}_pct REAL" for kind in ("decay", "damage", "blemish")),
        "ALTER TABLE fruit ADD own_kinds TEXT",
        "ALTER TABLE fruit ADD lane INTEGER NOT NULL DEFAULT 1",
        "ALTER TABLE fruit ADD views INTEGER",
        "ALTER TABLE fruit ADD seen_pct REAL",
        *(f"ALTER TABLE fruit ADD {column}" for column in PACKING_COLUMNS),
        "ALTER TABLE events ADD lot_id INTEGER",
        *(f"CREATE TABLE {table}" for table in (*TOTALS, CARTONS, MARKS)),
    ):
        db.execute(statement)
    carry_over_notes(db)
    try:
        state = document.read(state_dir / FORMAT_1_STATE, _Format1State)
    except InputError:
        deduce_standing(db, state_dir, 0, None)
        if Versions(state_dir).numbers():
            latch_damage(db, f"{FORMAT_1_STATE} was unreadable, so the records were used instead")
    else:
        deduce_standing(db, state_dir, state.version, state.lot_id)
        store_standing(db, latched=dict.fromkeys(state.latched, ""), belt_levels=state.belt_levels)


def carry_over_notes(db: sqlite3.Connection) -> None:
    """Format 1 had no budget for fruit, and counted those on the belt whatever their lot."""
    spare_all(db)
    on_belt = {read_standing(db).lot_id or 0: int(note(db, "on_belt"))}
    db.execute(SET_NOTE, ("on_belt", json.dumps(on_belt)))


MIGRATIONS: dict[int, Callable[[sqlite3.Connection, Path], None]] = {1: _from_1}
"""From each format to the next."""


def upgrade(state_dir: Path, copy: Path | None = None) -> Path | None:
    """Take a copy, and then migrate in one transaction. Return the copy, if one was needed."""
    with contextlib.closing(connect(state_dir, as_stored=True)) as db:
        if (found := format_of(db)) == FORMAT:
            return None
    for draft in (state_dir / ASIDE).glob(".*.draft*"):  # of a copy that a crash cut short
        draft.unlink()
    copy = copy or state_dir / ASIDE / f"format-{found}.zip"
    try:
        back_up(state_dir, copy, as_it_is=True)
    except StationError as error:
        raise StationError(
            f"The records are not upgraded until they have been copied. {error} To put the "
            "copy on another disk, run `station upgrade --copy FILE.zip`."
        ) from None
    with contextlib.closing(connect(state_dir, as_stored=True)) as db, db:
        db.execute("BEGIN IMMEDIATE")
        for number in range(found, FORMAT):
            MIGRATIONS[number](db, state_dir)
        db.execute(f"PRAGMA user_version = {FORMAT}")
    if (state_dir / FORMAT_1_STATE).exists():
        set_aside(state_dir, [state_dir / FORMAT_1_STATE], "upgraded")
    return copy
