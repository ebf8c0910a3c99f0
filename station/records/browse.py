"""Fruit looked up for the console. Every query walks an index, however many are stored."""

import json
import sqlite3
from collections.abc import Collection, Iterable
from typing import Any

from station.config.recipe import OWN_KIND
from station.grading.verdict import Doubt
from station.records.album import UNROLLED
from station.records.budgets import TAUGHT
from station.records.database import NO_LOT, is_damage
from station.records.rows import unpacked
from station.records.totals import UNACCOUNTED
from station.vision.compiled import Array
from station.vision.features.catalogue import VERSION

PAGE = 24
FILTERS = ("grade", "outlet", "doubt")
_RECENT = 5000  # pictures, among which fruit are chosen for teaching
_THE_MODELS_DOUBTS = Doubt.LOW_CONFIDENCE, Doubt.UNFAMILIAR, Doubt.NOT_THIS_FRUIT

type Fruit = dict[str, Any]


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
        # Those outside any lot are scattered, and few.
        terms.append((f"{'+' if where and lot_id else ''}lot_id = ?", lot_id))
    if where == ("outlet", UNACCOUNTED):
        terms.append(("outlet IS ?", None))
    elif where and where[0] in FILTERS:
        terms.append((f"{'+' if lot_id == 0 else ''}{where[0]} = ?", where[1]))
    conditions = " AND ".join(["seq BETWEEN ? AND ?", *(term for term, _ in terms)])
    query = f"SELECT * FROM fruit WHERE {conditions} ORDER BY seq DESC LIMIT {PAGE}"
    return [
        _whole(db, row)
        for row in db.execute(query, (first, last, *(v for _, v in terms))).fetchall()
    ]


def one_fruit(db: sqlite3.Connection, fruit_id: int) -> Fruit | None:
    rows = unless_damaged(db, "SELECT * FROM fruit WHERE id = ?", fruit_id)
    return _whole(db, rows[0]) if rows else None


def these_fruit(db: sqlite3.Connection, ids: Iterable[int]) -> list[Fruit]:
    return [fruit for fruit_id in ids if (fruit := one_fruit(db, fruit_id))]


def latest_lot_with_fruit(db: sqlite3.Connection) -> int:
    row = db.execute("SELECT lot_id FROM fruit ORDER BY seq DESC LIMIT 1").fetchone()
    return int(row[0]) if row else NO_LOT


def pictured(
    db: sqlite3.Connection,
    versions: Collection[int],
    order: str,
    count: int,
    untaught: bool = False,
) -> list[int]:
    """Among the latest graded fruit that have pictures. `order` is SQL, and never a user's text."""
    query = f"""SELECT id FROM fruit
        WHERE id IN (SELECT fruit_id FROM pictures ORDER BY fruit_id DESC LIMIT {_RECENT})
        AND +grade IS NOT NULL AND version IN (SELECT value FROM json_each(?))
        {f"AND id NOT IN ({TAUGHT})" * untaught} ORDER BY {order}, id DESC LIMIT ?"""
    return [row[0] for row in unless_damaged(db, query, json.dumps(list(versions)), count)]


def least_certain(db: sqlite3.Connection, versions: Collection[int], count: int) -> list[int]:
    """Those that nobody has taught yet. The running model's doubts come before an older one's."""
    doubts = ", ".join(f"'{doubt}'" for doubt in _THE_MODELS_DOUBTS)
    running = "model_version = (SELECT model_version FROM fruit ORDER BY seq DESC LIMIT 1)"
    order = f"{running} DESC, coalesce(doubt IN ({doubts}), 0) DESC, confidence"
    return pictured(db, versions, order, count, untaught=True)


def last_pictured(db: sqlite3.Connection, lot_id: int) -> Fruit | None:
    query = "SELECT DISTINCT fruit_id FROM pictures ORDER BY fruit_id DESC LIMIT 1"
    found = these_fruit(db, (row[0] for row in unless_damaged(db, query)))
    return next((fruit for fruit in found if fruit["lot_id"] == lot_id), None)


def with_pictures(db: sqlite3.Connection, first_id: int) -> set[int]:
    query = "SELECT DISTINCT fruit_id FROM pictures WHERE fruit_id >= ? ORDER BY 1 LIMIT 50000"
    return {row[0] for row in unless_damaged(db, query, first_id)}


def stored_features(db: sqlite3.Connection, fruit_id: int, measured_as: str) -> list[Array]:
    """Each view's vector, if it was measured with these settings and this feature set."""
    query = """SELECT features FROM views
        WHERE fruit_id = ? AND measured_as = ? AND feature_version = ?"""
    return [unpacked(blob) for (blob,) in db.execute(query, (fruit_id, measured_as, VERSION))]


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
    marks = unless_damaged(db, "SELECT * FROM marks WHERE fruit_id = ? ORDER BY time", row["id"])
    own_kinds = {OWN_KIND + kind: pct for kind, pct in json.loads(row["own_kinds"] or "{}").items()}
    shown = {
        "pictures": [picture for picture in pictures if picture["station"] != UNROLLED],
        "unrolled": next((picture for picture in pictures if picture["station"] == UNROLLED), None),
    }
    return {**dict(row), **own_kinds, **shown, "correction": correction, "marks": marks}
