"""Fruit looked up for the console. Every query walks an index, however many are stored."""

import json
import sqlite3
import time
from typing import Any

import numpy as np

from station.config.recipe import OWN_KIND
from station.records.database import ADD_EVENT
from station.records.recorder import CORRECTED
from station.vision.compiled import Array
from station.vision.features.catalogue import VERSION

PAGE = 24
FILTERS = ("grade", "outlet", "doubt")

Fruit = dict[str, Any]


def page_of_fruit(
    db: sqlite3.Connection, lot_id: int | None, where: tuple[str, str] | None, before: int | None
) -> list[Fruit]:
    """The newest first. `where` is one of FILTERS and a value."""
    first, last = 0, before - 1 if before else 2**62
    terms: list[tuple[str, object]] = []
    if lot_id is not None:  # a lot's fruit lie together, which lets the filter's own index serve
        ends = """SELECT (SELECT min(seq) FROM fruit WHERE lot_id = :lot),
            (SELECT max(seq) FROM fruit WHERE lot_id = :lot)"""
        low, high = db.execute(ends, {"lot": lot_id}).fetchone()
        first, last = low or 0, min(last, high or 0)
        terms.append((f"{'+' if where else ''}lot_id = ?", lot_id))
    if where and where[0] in FILTERS:
        terms.append((f"{where[0]} = ?", where[1]))
    conditions = " AND ".join(["seq BETWEEN ? AND ?", *(term for term, _ in terms)])
    query = f"SELECT * FROM fruit WHERE {conditions} ORDER BY seq DESC LIMIT {PAGE}"
    return [
        _whole(db, row)
        for row in db.execute(query, (first, last, *(v for _, v in terms))).fetchall()
    ]


def one_fruit(db: sqlite3.Connection, fruit_id: int) -> Fruit | None:
    row = db.execute("SELECT * FROM fruit WHERE id = ?", (fruit_id,)).fetchone()
    return _whole(db, row) if row else None


def latest_pictured(db: sqlite3.Connection) -> Fruit | None:
    (fruit_id,) = db.execute("SELECT max(fruit_id) FROM pictures").fetchone()
    return one_fruit(db, fruit_id) if fruit_id else None


def stored_features(db: sqlite3.Connection, fruit_id: int, measured_as: str) -> list[Array]:
    """Each view's vector, if it was measured with these settings and this feature set."""
    query = """SELECT features FROM views
        WHERE fruit_id = ? AND measured_as = ? AND feature_version = ?"""
    return [
        np.frombuffer(blob, "<f4")
        for (blob,) in db.execute(query, (fruit_id, measured_as, VERSION))
    ]


def correct(db: sqlite3.Connection, fruit_id: int, grade: str, who: str) -> None:
    with db:
        db.execute(
            "INSERT OR REPLACE INTO corrections VALUES (?, ?, ?, ?)",
            (fruit_id, grade, who, time.time()),
        )
        db.execute("UPDATE pictures SET worth = ? WHERE fruit_id = ?", (CORRECTED, fruit_id))
        db.execute(
            ADD_EVENT, (time.time(), "action", "correct", who, f"Fruit {fruit_id} is {grade}.")
        )


def _whole(db: sqlite3.Connection, row: sqlite3.Row) -> Fruit:
    query = "SELECT * FROM pictures WHERE fruit_id = ? ORDER BY station"
    pictures = db.execute(query, (row["id"],)).fetchall()
    correction = db.execute("SELECT * FROM corrections WHERE fruit_id = ?", (row["id"],)).fetchone()
    own_kinds = {OWN_KIND + kind: pct for kind, pct in json.loads(row["own_kinds"] or "{}").items()}
    return {**dict(row), **own_kinds, "pictures": pictures, "correction": correction}
