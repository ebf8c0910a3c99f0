"""What people teach: a fruit's true grade, and what a mark on its picture is."""

import json
import sqlite3
import time
from collections.abc import Collection

from station.records.browse import unless_damaged
from station.records.budgets import CORRECTED, REJECTED_OR_DOUBTFUL, TAUGHT
from station.records.database import log_action

_MOST = 3000
END, SOUND = "end", "sound"
KINDS = {
    "decay": "rot",
    "damage": "a bruise or cut",
    "blemish": "a blemish",
    END: "only the stem",
    SOUND: "sound skin",
}
"""What a mark may be said to be, besides the kinds of a recipe's own."""


def correct(db: sqlite3.Connection, fruit_id: int, grade: str | None, who: str) -> None:
    """Give a fruit its true grade, or with None take that back."""
    with db:
        if grade:
            query = """INSERT INTO corrections VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE
                SET grade = excluded.grade, who = excluded.who, time = excluded.time
                WHERE grade != excluded.grade"""
            if db.execute(query, (fruit_id, grade, who, time.time())).rowcount:
                _taught(db, fruit_id, who, f"Fruit {fruit_id} is {grade}.")
        elif db.execute("DELETE FROM corrections WHERE fruit_id = ?", (fruit_id,)).rowcount:
            _taught(db, fruit_id, who, f"Took back fruit {fruit_id}'s grade.")


def mark(
    db: sqlite3.Connection, fruit_id: int, station: int, path: str, kind: str, who: str
) -> None:
    """`path` outlines the mark. Whatever was said of that same patch before is replaced."""
    with db:
        row = fruit_id, station, path, kind, who, time.time()
        db.execute("REPLACE INTO marks VALUES (?, ?, ?, ?, ?, ?)", row)
        _taught(db, fruit_id, who, f"A mark on fruit {fruit_id} is {KINDS.get(kind, kind)}.")


def unmark(db: sqlite3.Connection, fruit_id: int, who: str) -> None:
    with db:
        if db.execute("DELETE FROM marks WHERE fruit_id = ?", (fruit_id,)).rowcount:
            _taught(db, fruit_id, who, f"Took back the marks on fruit {fruit_id}.")


def taught_under(db: sqlite3.Connection, versions: Collection[int]) -> list[sqlite3.Row]:
    """The latest fruit of these versions that someone graded or marked.

    Each has its `id`, any true `grade`, its `marks` as JSON, and whether it is `usable`: whether
    any picture or features were kept to learn from.
    """
    query = f"""SELECT id, corrections.grade,
            (SELECT json_group_array(kind) FROM marks WHERE marks.fruit_id = id) AS marks,
            fruit.grade IS NOT NULL AND (EXISTS (SELECT 1 FROM pictures p WHERE p.fruit_id = id)
                OR EXISTS (SELECT 1 FROM views v WHERE v.fruit_id = id)) AS usable
        FROM fruit LEFT JOIN corrections ON corrections.fruit_id = id
        WHERE id IN ({TAUGHT}) AND version IN (SELECT value FROM json_each(?))
        ORDER BY id DESC LIMIT {_MOST}"""
    return unless_damaged(db, query, json.dumps(list(versions)))


def is_held_out(fruit_id: int) -> bool:
    """Whether it is kept for comparing models. Its number decides, so no round ever learns it."""
    return fruit_id % 3 == 0


def _taught(db: sqlite3.Connection, fruit_id: int, who: str, text: str) -> None:
    worth = f"iif(fruit_id IN ({TAUGHT}), {CORRECTED}, {REJECTED_OR_DOUBTFUL})"
    db.execute(f"UPDATE pictures SET worth = {worth} WHERE fruit_id = ?", (fruit_id,))
    log_action(db, "correct", who, text)
