"""Fruit looked up for the console. Every query walks an index, however many are stored."""

import json
import sqlite3
import time
from typing import Any

from station.config.recipe import OWN_KIND
from station.records.album import UNROLLED
from station.records.budgets import CORRECTED
from station.records.database import ADD_EVENT, is_damage
from station.records.rows import unpacked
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
    rows = unless_damaged(db, "SELECT * FROM fruit WHERE id = ?", fruit_id)
    return _whole(db, rows[0]) if rows else None


def latest_pictured(db: sqlite3.Connection) -> Fruit | None:
    return next((one_fruit(db, fruit_id) for fruit_id in last_pictured(db, 1)), None)


def last_pictured(db: sqlite3.Connection, count: int) -> list[int]:
    query = "SELECT DISTINCT fruit_id FROM pictures ORDER BY fruit_id DESC LIMIT ?"
    return [fruit_id for (fruit_id,) in unless_damaged(db, query, count)]


def stored_features(db: sqlite3.Connection, fruit_id: int, measured_as: str) -> list[Array]:
    """Each view's vector, if it was measured with these settings and this feature set."""
    query = """SELECT features FROM views
        WHERE fruit_id = ? AND measured_as = ? AND feature_version = ?"""
    return [unpacked(blob) for (blob,) in db.execute(query, (fruit_id, measured_as, VERSION))]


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


def unless_damaged(db: sqlite3.Connection, query: str, *values: object) -> list[sqlite3.Row]:
    """No rows if they are damaged, since a page is still of use without them."""
    try:
        return db.execute(query, values).fetchall()
    except sqlite3.DatabaseError as error:
        if is_damage(error):
            return []
        raise


def _whole(db: sqlite3.Connection, row: sqlite3.Row) -> Fruit:
    query = "SELECT * FROM pictures WHERE fruit_id = ? ORDER BY station"
    pictures = unless_damaged(db, query, row["id"])
    correction = db.execute("SELECT * FROM corrections WHERE fruit_id = ?", (row["id"],)).fetchone()
    own_kinds = {OWN_KIND + kind: pct for kind, pct in json.loads(row["own_kinds"] or "{}").items()}
    shown = {
        "pictures": [picture for picture in pictures if picture["station"] != UNROLLED],
        "unrolled": next((picture for picture in pictures if picture["station"] == UNROLLED), None),
    }
    return {**dict(row), **own_kinds, **shown, "correction": correction}
