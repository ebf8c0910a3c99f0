"""Writes the records on a thread of its own. The control loop only ever adds to a list."""

import contextlib
import json
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import astuple
from datetime import datetime
from functools import partial
from pathlib import Path

from station.errors import InputError
from station.line.fruit import Record
from station.records.album import Snapshot
from station.records.database import ADD_EVENT, ADD_GAP, FIGURES, NO_LOT, SET_NOTE, connect, note
from station.vision.features.catalogue import VERSION

COMMIT_S = 0.25
BACKLOG = 20_000  # writes, which is minutes of a fast line
_STALLED_S = 5.0
# Pictures are dropped in this order, and the oldest first.
GOOD, REJECTED_OR_DOUBTFUL, CORRECTED = range(3)

_COLUMNS = (
    *(
        "id",
        "lot_id",
        "time",
        "version",
        "recipe_version",
        "model_version",
        "status",
        "model_grade",
    ),
    *("confidence", "grade", "size_class", "commanded", "confirmed", "outlet", "doubt", "cut"),
    *FIGURES,
    "reason",
    "own_kinds",
)
_ADD_FRUIT = f"INSERT INTO fruit ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"

Write = Callable[[sqlite3.Connection], object]


class Recorder:
    def __init__(self, state_dir: Path, pictures_mb: float) -> None:
        self._state_dir, self._budget = state_dir, pictures_mb * 1e6
        self._writes: deque[Write] = deque()
        self._error: str | None = None
        self._lost = self._lost_noted = self._picture_bytes = 0
        self._written_s = time.monotonic()
        self._closing = threading.Event()
        self.on_belt = 0
        """The line keeps this up to date, so that a crash can say what it cut short."""
        # If the disk cannot say, the clock gives ids that surely follow any stored ones.
        self.first_id = int(time.time() * 1000)
        with contextlib.suppress(sqlite3.Error), contextlib.closing(self._open()) as db, db:
            self.first_id = self._resume(db)
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self._thread.start()

    @property
    def trouble(self) -> str | None:
        stalled = time.monotonic() - self._written_s > _STALLED_S
        return self._error or ("the disk has stalled" if stalled else None)

    @property
    def backlog(self) -> int:
        return len(self._writes)

    def fruit(self, record: Record) -> None:
        if not self._later(partial(_add_fruit, record, time.time())):
            self._lost += 1

    def event(self, kind: str, code: str, text: str, who: str = "") -> None:
        row = time.time(), kind, code, who, text
        self._later(lambda db: db.execute(ADD_EVENT, row))

    def picture(self, fruit_id: int, station: int, worth: int, snapshot: Snapshot) -> None:
        if self.backlog < BACKLOG // 10:  # they are large, and matter less than the fruit
            self._later(partial(self._add_picture, fruit_id, station, worth, snapshot))

    def close(self) -> None:
        self._closing.set()
        self._thread.join(_STALLED_S)

    def _later(self, write: Write) -> bool:
        if has_room := self.backlog < BACKLOG:
            self._writes.append(write)
        return has_room

    def _open(self) -> sqlite3.Connection:
        return connect(self._state_dir, create=True)

    def _resume(self, db: sqlite3.Connection) -> int:
        """Note the gap that a crash left, and return the next fruit's id."""
        (last_id,) = db.execute("SELECT coalesce(max(id), 0) FROM fruit").fetchone()
        if alive := note(db, "alive"):
            when = datetime.fromtimestamp(alive).isoformat(" ", "seconds")
            text = (
                f"The service ended without warning. Records stop at {when}, when "
                f"{note(db, 'on_belt'):.0f} fruit were on the belt."
            )
            db.execute(ADD_GAP, (time.time(), "crash", text))
        db.executemany(SET_NOTE, [("alive", time.time()), ("on_belt", 0)])
        return int(last_id) + 1

    def _run(self) -> None:
        db, closing = None, False
        while not closing:
            closing = self._closing.wait(COMMIT_S)
            try:
                db = db or self._open()
                self._commit(db, closing)
                self._error = None
            except (sqlite3.Error, InputError) as error:
                self._error = str(error)
            self._written_s = time.monotonic()
        if db:
            db.close()

    def _commit(self, db: sqlite3.Connection, closing: bool) -> None:
        """Writes leave the backlog only once they are on the disk, so a failure loses none."""
        batch, lost = self._writes.copy(), self._lost
        with db:
            db.execute("BEGIN IMMEDIATE")
            self._picture_bytes = int(note(db, "picture_bytes"))
            for write in batch:
                write(db)
            if lost > self._lost_noted:
                text = f"{lost - self._lost_noted} fruit went unrecorded while the disk failed."
                db.execute(ADD_GAP, (time.time(), "disk", text))
            self._trim_pictures(db)
            notes = {"alive": 0 if closing else time.time(), "on_belt": self.on_belt}
            db.executemany(SET_NOTE, [*notes.items(), ("picture_bytes", self._picture_bytes)])
        self._lost_noted = lost
        for _ in batch:
            self._writes.popleft()

    def _add_picture(
        self, fruit_id: int, station: int, worth: int, snapshot: Snapshot, db: sqlite3.Connection
    ) -> None:
        size = len(snapshot.jpeg) + len(snapshot.outline) + len(snapshot.defects)
        row = fruit_id, station, worth, size, *astuple(snapshot)
        db.execute("INSERT INTO pictures VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        self._picture_bytes += size

    def _trim_pictures(self, db: sqlite3.Connection) -> None:
        if self._picture_bytes <= self._budget:
            return
        # The newest are spared while there are others, since the live page shows them.
        query = """SELECT rowid, bytes, fruit_id >= (SELECT max(fruit_id) FROM pictures)
            FROM pictures ORDER BY worth, fruit_id LIMIT 2000"""
        for rowid, size, _ in sorted(db.execute(query).fetchall(), key=lambda row: row[2]):
            if self._picture_bytes > self._budget:
                db.execute("DELETE FROM pictures WHERE rowid = ?", (rowid,))
                self._picture_bytes -= size


def _add_fruit(record: Record, at: float, db: sqlite3.Connection) -> None:
    verdict, program = record.verdict, record.program
    views = [(sighting.station, sighting.views[0]) for sighting in record.sightings]
    confirmed = record.commanded is not None and record.outlet == record.commanded
    row = (
        *(record.fruit_id, program.lot_id or NO_LOT, at, program.number, program.judge.version),
        *(program.judge.model.version, verdict.status, verdict.model_grade, verdict.confidence),
        *(verdict.grade, verdict.size_class, record.commanded, confirmed, record.outlet),
        *(record.doubt and record.doubt.value, any(view.cut for _, view in views)),
        *(getattr(verdict, name) for name in FIGURES),
        record.reason,
        json.dumps(dict(verdict.own_kinds_pct)) if verdict.own_kinds_pct else None,
    )
    db.execute(_ADD_FRUIT, row)
    for station, view in views:
        if view.features is not None:
            stored = view.measured_as, VERSION, view.features.astype("<f4").tobytes()
            db.execute(
                "INSERT INTO views VALUES (?, ?, ?, ?, ?)", (record.fruit_id, station, *stored)
            )
