"""Working out how the line stands when that was not kept, or was lost."""

import sqlite3
from pathlib import Path

from station.line.alarms import Effect, Kind
from station.records.standing import read_standing, store_standing
from station.records.versions import Versions


def deduce_standing(
    db: sqlite3.Connection, state_dir: Path, version: int, lot_id: int | None
) -> None:
    """`version` and `lot_id` are the last that are known, and the records may be ahead of them."""
    versions = Versions(state_dir).sound()
    last = db.execute("SELECT version FROM fruit ORDER BY seq DESC LIMIT 1").fetchone()
    lot = db.execute("SELECT * FROM lots WHERE ended IS NULL ORDER BY id DESC").fetchone()
    known = [version, last["version"] if last else 0]
    if lot and lot["id"] != lot_id:
        known += [n for n, (_, recipe) in versions.items() if recipe.name == lot["recipe"]]
    elif not version:
        known += versions
    number = max(known)
    name = versions[number][1].name if number in versions else lot["recipe"] if lot else ""
    store_standing(db, version=number, recipe=name)


def latch_damage(db: sqlite3.Connection, detail: str) -> None:
    """Hold the feeder until someone has looked, and for any latch that the log leaves standing."""
    latching = {kind.name.lower() for kind in Kind if kind.effect == Effect.LATCHES}
    query = "SELECT code, kind, max(seq) FROM events WHERE kind IN ('alarm', 'cleared') GROUP BY 1"
    logged = {
        code: "" for code, kind, _ in db.execute(query) if kind == "alarm" and code in latching
    }
    damaged = {Kind.STATE_DAMAGED.name.lower(): detail}
    store_standing(db, latched=logged | read_standing(db).latched | damaged)
