"""The service's one connection to its database, which its threads take in turn."""

import sqlite3
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

from station.records.database import connect
from station.records.folder import DATABASE
from station.records.reserve import Reserve

type Step[T] = Callable[[sqlite3.Connection], T]

_WAIT_S = 15


class Ledger:
    """Each step is one transaction."""

    def __init__(self, state_dir: Path) -> None:
        self._path, self._reserve = state_dir / DATABASE, Reserve(state_dir)
        self._db = self._reserve.spend_on(partial(connect, state_dir, create=True))
        self._turn = threading.Lock()

    def read[T](self, step: Step[T]) -> T:
        return self._transact(step, "BEGIN")

    def write[T](self, step: Step[T], flushed: bool = True) -> T:
        """What is not `flushed` survives a crash, but perhaps not a power cut."""
        return self._transact(step, "BEGIN IMMEDIATE", flushed)

    def insist[T](self, step: Step[T]) -> T:
        """Write even to a full disk. `step` must be small, and safe to try again."""
        # Once SQLite's log has been copied into the database, its room is used again.
        checkpoint = partial(self._transact, lambda _: None, "PRAGMA wal_checkpoint")
        return self._reserve.spend_on(partial(self.write, step), checkpoint)

    def has_room(self) -> bool:
        """Whether more than the vital things can be written."""
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        (size,) = self.read(lambda db: db.execute(query).fetchone())
        return self._reserve.refill(max(size - self._path.stat().st_size, 0))

    def close(self) -> None:
        with self._turn:
            self._db.close()

    def _transact[T](self, step: Step[T], opening: str, flushed: bool = True) -> T:
        if not self._turn.acquire(timeout=_WAIT_S):
            raise sqlite3.OperationalError("the disk has stalled")
        try:
            self._db.execute(f"PRAGMA synchronous = {'FULL' if flushed else 'NORMAL'}")
            with self._db as db:
                db.execute(opening).fetchall()
                return step(db)
        finally:
            self._turn.release()
