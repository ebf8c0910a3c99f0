"""The SQLite file in the state folder."""

import contextlib
import sqlite3
from dataclasses import fields
from pathlib import Path

from station.errors import InputError
from station.grading.verdict import Measurements

FILE = "records.sqlite"
FORMAT = 2
FIGURES = tuple(field.name for field in fields(Measurements))
NO_LOT = 0
_LOG_BYTES = 32_000_000

# Times are seconds since 1970. A fruit's `id` is its order on the belt, and `seq` the order in
# which it left. Its `outlet` is NULL if nobody knows where it went. `own_kinds` is a JSON
# object of the percentage that each kind of defect that the user taught covers, if there are any.
_SCHEMA = f"""
CREATE TABLE lots (
    id INTEGER PRIMARY KEY, grower TEXT NOT NULL, variety TEXT NOT NULL, recipe TEXT NOT NULL,
    started REAL NOT NULL, ended REAL
);
CREATE TABLE fruit (
    seq INTEGER PRIMARY KEY, id INTEGER NOT NULL UNIQUE, lot_id INTEGER NOT NULL,
    time REAL NOT NULL,
    version INTEGER NOT NULL, recipe_version TEXT NOT NULL, model_version TEXT NOT NULL,
    status TEXT NOT NULL, model_grade TEXT, confidence REAL, grade TEXT, size_class TEXT,
    commanded TEXT, confirmed INTEGER NOT NULL, outlet TEXT, doubt TEXT, cut INTEGER NOT NULL,
    {", ".join(f"{name} REAL" for name in FIGURES)}, reason TEXT NOT NULL, own_kinds TEXT
);
CREATE INDEX fruit_by_lot ON fruit (lot_id);
CREATE INDEX fruit_by_grade ON fruit (grade);
CREATE INDEX fruit_by_outlet ON fruit (outlet);
CREATE INDEX fruit_by_doubt ON fruit (doubt) WHERE doubt IS NOT NULL;
CREATE TABLE views (
    fruit_id INTEGER NOT NULL, station INTEGER NOT NULL, measured_as TEXT NOT NULL,
    feature_version INTEGER NOT NULL, features BLOB NOT NULL, PRIMARY KEY (fruit_id, station)
);
CREATE TABLE pictures (
    fruit_id INTEGER NOT NULL, station INTEGER NOT NULL, worth INTEGER NOT NULL,
    bytes INTEGER NOT NULL, width INTEGER NOT NULL, height INTEGER NOT NULL,
    outline TEXT NOT NULL, defects TEXT NOT NULL, jpeg BLOB NOT NULL,
    PRIMARY KEY (fruit_id, station)
);
CREATE INDEX pictures_by_worth ON pictures (worth, fruit_id, bytes);
CREATE TABLE corrections (
    fruit_id INTEGER PRIMARY KEY, grade TEXT NOT NULL, who TEXT NOT NULL, time REAL NOT NULL
);
CREATE TABLE events (
    seq INTEGER PRIMARY KEY, time REAL NOT NULL, kind TEXT NOT NULL, code TEXT NOT NULL,
    who TEXT NOT NULL, text TEXT NOT NULL
);
CREATE TABLE notes (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
PRAGMA user_version = {FORMAT};
"""
# From each format to the next. Adding a column rewrites no row, however many there are.
_MIGRATIONS = {
    1: (
        *(f"ALTER TABLE fruit ADD {kind}_pct REAL" for kind in ("decay", "damage", "blemish")),
        "ALTER TABLE fruit ADD own_kinds TEXT",
    )
}
ADD_EVENT = "INSERT INTO events (time, kind, code, who, text) VALUES (?, ?, ?, ?, ?)"
# A lot's report finds its gaps by time, so a clock that is set back must not move one out of it.
ADD_GAP = """INSERT INTO events (time, kind, code, who, text)
    SELECT max(?, coalesce(max(started), 0)), 'gap', ?, '', ? FROM lots WHERE ended IS NULL"""
END_LOT = """UPDATE lots SET ended = max(?, started,
    (SELECT coalesce(max(time), 0) FROM events WHERE kind = 'gap')) WHERE ended IS NULL"""
SET_NOTE = "INSERT OR REPLACE INTO notes VALUES (?, ?)"


def connect(state_dir: Path, create: bool = False) -> sqlite3.Connection:
    """`with` the connection is one transaction. Only the recorder creates the file."""
    path = state_dir / FILE
    if not path.exists():
        if not create:
            raise InputError(f"There are no records in {state_dir} yet. Run the line first.")
        # By itself SQLite lets only the owner write. A technician's report would then leave
        # side files behind that the service cannot use.
        with contextlib.suppress(OSError):  # connecting names the cause
            path.touch(0o660)
    db = sqlite3.connect(path, timeout=5)
    try:
        db.row_factory = sqlite3.Row
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version > FORMAT:
            raise InputError(f"{path} was written by a newer release. Upgrade station.")
        # A backup or any long read makes the log grow, and by default it never shrinks again.
        db.execute(f"PRAGMA journal_size_limit = {_LOG_BYTES}")
        if not version and create:
            db.execute("PRAGMA journal_mode = WAL")  # so that readers never hold up the writer
            db.executescript(f"BEGIN; {_SCHEMA} COMMIT;")
        elif 0 < version < FORMAT:
            _migrate(db)
    except BaseException:
        db.close()
        raise
    return db


def _migrate(db: sqlite3.Connection) -> None:
    with db:
        db.execute("BEGIN IMMEDIATE")  # another process may have got here first
        for version in range(db.execute("PRAGMA user_version").fetchone()[0], FORMAT):
            for statement in _MIGRATIONS[version]:
                db.execute(statement)
        db.execute(f"PRAGMA user_version = {FORMAT}")


def note(db: sqlite3.Connection, name: str) -> float:
    """A number kept between runs, or 0."""
    row = db.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchone()
    return float(row[0]) if row else 0
