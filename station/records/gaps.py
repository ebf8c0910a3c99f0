"""Telling each lot what is missing from its records, and why."""

import json
import sqlite3
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from station.records.database import NO_LOT, SET_NOTE, note, text_note

RESTORED = "restored"
"""The note of the last mark in a backup that was restored."""

_LAG_S = 1.0  # the most by which the last mark can be behind the belt


@dataclass(frozen=True, slots=True)
class Gap:
    lot_id: int
    code: str
    text: str

    def store(self, db: sqlite3.Connection) -> None:
        query = """INSERT INTO events (time, kind, code, who, text, lot_id)
            VALUES (?, 'gap', ?, '', ?, ?)"""
        db.execute(query, (time.time(), self.code, self.text, self.lot_id))


def mark(db: sqlite3.Connection, on_belt: Mapping[int, int], next_id: int, running: bool) -> None:
    """Note how far the records reach, so that a crash can say what it cut short."""
    notes = {"alive": time.time() * running, "on_belt": json.dumps(on_belt), "next_id": next_id}
    db.executemany(SET_NOTE, notes.items())


def on_belt(db: sqlite3.Connection, lot_id: int) -> int:
    """How many of a lot's fruit had yet to land at the last mark, if the service is running."""
    counts = json.loads(text_note(db, "on_belt") or "{}") if note(db, "alive") else {}
    return int(counts.get(str(lot_id), 0)) if isinstance(counts, dict) else 0


def left_by_last_run(db: sqlite3.Connection, lot_id: int | None) -> list[Gap]:
    """None if it ended in order. `lot_id` is the open lot."""
    if not (alive := note(db, "alive")):
        return []
    riding = {int(lot): n for lot, n in json.loads(text_note(db, "on_belt") or "{}").items()}
    just_ended = db.execute("SELECT id FROM lots WHERE ended > ?", (alive - _LAG_S,))
    lots = {lot_id or NO_LOT, *riding, *(lot for (lot,) in just_ended)}
    code, cause = "crash", "The service ended without warning."
    if note(db, RESTORED) == alive:
        code, cause = "restore", "The records were restored from a backup."
    stop = f"{cause} Records stop at {when(alive)}"
    return [
        Gap(lot, code, f"{stop}, when {riding.get(lot, 0)} fruit were on the belt.")
        for lot in sorted(lots)
    ]


def when(time: float | None) -> str:
    return datetime.fromtimestamp(time).isoformat(" ", "seconds") if time else ""
