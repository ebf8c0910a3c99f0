"""The SQLite file in the state folder."""

import contextlib
import sqlite3
from dataclasses import fields
from pathlib import Path

from station.errors import InputError
from station.files import replacing
from station.grading.verdict import Measurements
from station.records.folder import DATABASE, has_run

FORMAT = 2
FIGURES = tuple(field.name for field in fields(Measurements))
NO_LOT = 0
_LOG_BYTES = 32_000_000

# Of the fruit that have no row: see totals.py.
TOTALS = (
    """totals (
    lot_id INTEGER NOT NULL, outlet TEXT NOT NULL, grade TEXT NOT NULL, size_class TEXT NOT NULL,
    doubt TEXT NOT NULL, count INTEGER NOT NULL, weight_g REAL, least_mm REAL,
    weighed INTEGER NOT NULL, cause TEXT NOT NULL,
    PRIMARY KEY (lot_id, outlet, grade, size_class, doubt, cause)
)""",
    """bars (
    lot_id INTEGER NOT NULL, figure TEXT NOT NULL, start INTEGER NOT NULL, count INTEGER NOT NULL,
    PRIMARY KEY (lot_id, figure, start)
)""",
)
# A carton has a row from its first fruit. `seq` is the order in which they closed.
CARTONS = """cartons (
    id INTEGER PRIMARY KEY, seq INTEGER UNIQUE, outlet TEXT NOT NULL, lot_id INTEGER NOT NULL,
    product TEXT NOT NULL, fill_count INTEGER, fill_kg REAL, count INTEGER NOT NULL,
    weight_g REAL NOT NULL, weighed INTEGER NOT NULL, unsure INTEGER NOT NULL, ending TEXT,
    taken INTEGER NOT NULL, begun REAL NOT NULL, closed REAL
)"""
PACKING_COLUMNS = (
    *("colour_band TEXT", "weighed INTEGER NOT NULL DEFAULT 0"),
    *("estimate_g REAL", "carton_id INTEGER"),
)
# Times are seconds since 1970. A fruit's `id` is its order on the belt, and `seq` the order in
# which it left. Its `outlet` is NULL if nobody knows where it went. `own_kinds` is a JSON
# object of the percentage that each kind of defect that the user taught covers, if there are any.
# From feature set 2, `features` is deflated. Only a gap has a `lot_id` among the events.
# On rollers, `station` numbers the few views that are kept, and 99 is the unrolled skin.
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
    {", ".join(f"{name} REAL" for name in FIGURES)}, reason TEXT NOT NULL, own_kinds TEXT,
    lane INTEGER NOT NULL DEFAULT 1, views INTEGER, seen_pct REAL, {", ".join(PACKING_COLUMNS)}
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
    who TEXT NOT NULL, text TEXT NOT NULL, lot_id INTEGER
);
CREATE TABLE notes (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
{" ".join(f"CREATE TABLE {table};" for table in (*TOTALS, CARTONS))}
PRAGMA user_version = {FORMAT};
"""
# With these, a lot can be reported from format 1, even while 0.1.0 is still writing it.
_STAND_INS = f"""
{" ".join(f"CREATE TEMP TABLE {table};" for table in (*TOTALS, CARTONS))}
CREATE TEMP VIEW fruit AS SELECT *, 0 AS weighed FROM main.fruit;
CREATE TEMP VIEW events AS SELECT *, NULL AS lot_id FROM main.events;
"""
ADD_EVENT = "INSERT INTO events (time, kind, code, who, text) VALUES (?, ?, ?, ?, ?)"
# Format 1's gaps are found by time, so a clock that is set back must not move one out of its lot.
END_LOT = """UPDATE lots SET ended = max(?, started,
    (SELECT coalesce(max(time), 0) FROM events WHERE kind = 'gap')) WHERE ended IS NULL"""
SET_NOTE = "INSERT OR REPLACE INTO notes VALUES (?, ?)"


class DamagedError(sqlite3.DatabaseError):
    """Damage that SQLite itself does not notice."""


def is_damage(error: Exception) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return isinstance(error, DamagedError) or code in (
        sqlite3.SQLITE_CORRUPT,
        sqlite3.SQLITE_NOTADB,
    )


def connect(state_dir: Path, create: bool = False, as_stored: bool = False) -> sqlite3.Connection:
    """`with` the connection is one transaction. Only the recorder creates the file.

    An earlier format is never migrated here. Unless `as_stored`, it is made fit for a report.
    """
    path = state_dir / DATABASE
    if not path.exists():
        if create:
            create_database(path)
        elif not has_run(state_dir):
            raise InputError(f"There are no records in {state_dir} yet. Run the line first.")
    db = open_file(path)
    if not as_stored and format_of(db) < FORMAT:
        db.executescript(_STAND_INS)
    return db


def create_database(path: Path) -> None:
    """It appears whole, so that an empty file can only be a damaged one."""
    with replacing(path) as draft:
        # By itself SQLite lets only the owner write. A technician's report would then leave
        # side files behind that the service cannot use.
        draft.touch(0o660)
        with contextlib.closing(sqlite3.connect(draft)) as db:
            db.executescript(f"BEGIN; {_SCHEMA} COMMIT;")
            db.execute("PRAGMA journal_mode = WAL")  # so that readers never hold up the writer


def open_file(path: Path) -> sqlite3.Connection:
    if not (path.exists() and path.stat().st_size):
        raise DamagedError(f"{path.name} is {'empty' if path.exists() else 'missing'}")
    db = sqlite3.connect(path, timeout=5, check_same_thread=False)
    try:
        db.row_factory = sqlite3.Row
        if not (found := format_of(db)):
            raise DamagedError(f"{path.name} holds no records")
        if found > FORMAT:
            raise InputError(f"{path} was written by a newer release. Upgrade station.")
        # A backup or any long read makes the log grow, and by default it never shrinks again.
        db.execute(f"PRAGMA journal_size_limit = {_LOG_BYTES}")
        db.execute("PRAGMA temp_store = MEMORY")  # the disk may be full
    except BaseException:
        db.close()
        raise
    return db


def format_of(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def damage_in(path: Path) -> str | None:
    """The first fault in a database. This reads every page."""
    try:
        with contextlib.closing(open_file(path)) as db:
            (finding,) = db.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        return str(error)
    return None if finding == "ok" else str(finding).splitlines()[-1]


def note(db: sqlite3.Connection, name: str) -> float:
    """A number kept between runs, or 0."""
    return float(text_note(db, name) or 0)


def text_note(db: sqlite3.Connection, name: str) -> str:
    row = db.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchone()
    return str(row[0]) if row else ""
