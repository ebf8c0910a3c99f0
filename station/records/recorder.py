"""Writes the records on a thread of its own. The control loop only ever adds to a list."""

import math
import sqlite3
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from station.config.line import Records
from station.line.cartons import Carton, Leftovers
from station.line.fruit import Record
from station.records import gaps
from station.records.album import Snapshot
from station.records.budgets import Picture, add_pictures, thin
from station.records.cartons import read_leftovers, store_cartons
from station.records.database import ADD_EVENT, NO_LOT, is_damage
from station.records.forecast import shortage
from station.records.ledger import Ledger, Step
from station.records.rows import Timed, add_fruit, add_views, count_fruit
from station.records.standing import Standing, next_fruit_id, read_standing, store_standing
from station.records.tally import tally

COMMIT_S = 0.25
BACKLOG = 20_000  # fruit, which is minutes of a fast line
_STALLED_S = 5.0
_RETRY_S = 2.0  # offering a failing disk the whole backlog takes processor time
_TALLY_S = 2.0
_FORECAST_S = 60.0
_UNMARKED_IDS = 1000  # more than can be given out between the last mark and a crash


class Recorder:
    """When the disk will not take a fruit's row, the row waits, and its lot's totals go ahead."""

    def __init__(self, state_dir: Path, budgets: Records) -> None:
        self.budgets, self._state_dir, self.ledger = budgets, state_dir, Ledger(state_dir)
        try:
            standing = self.ledger.read(read_standing)
            left = self.ledger.read(partial(gaps.left_by_last_run, lot_id=standing.lot_id))
            self.first_id = self.ledger.read(next_fruit_id) + _UNMARKED_IDS * bool(left)
            self.leftovers = self.ledger.read(read_leftovers)
            """The cartons at the outlets now, for the next controller to go on with."""
        except BaseException:
            self.ledger.close()
            raise
        self.damage: str | None = None
        self.shortage: str | None = None
        self._fruit: deque[Timed] = deque()
        self._counted = 0
        """How many of those, from the first, are in the totals already."""
        self._cartons: dict[int, tuple[Carton, float]] = {}
        self._cartons_turn = threading.Lock()
        self._pictures: deque[Picture] = deque()
        self._events: deque[Step[object]] = deque(gap.store for gap in left)
        self._remembered: dict[str, object] = {}
        self._stored: dict[str, object] = {}
        self._lost, self._lost_noted = Counter[int](), Counter[int]()
        self._belt: tuple[Mapping[int, int], int] = {}, self.first_id
        self._error: str | None = None
        self._log_is_damaged = False
        self._retry_s = self._tally_s = self._forecast_s = -math.inf
        self._closing, self._wake = False, threading.Event()
        self._commit(closing=False)  # so that even a crash at once is known for one
        self._written_s = time.monotonic()
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self._thread.start()

    @property
    def trouble(self) -> str | None:
        stalled = time.monotonic() - self._written_s > _STALLED_S
        return self._error or ("the disk has stalled" if stalled else None)

    @property
    def backlog(self) -> int:
        return len(self._fruit) - self._counted

    @property
    def next_id(self) -> int:
        return self._belt[1]

    def standing(self) -> Standing:
        """With whatever is still on its way to the disk."""
        return self.ledger.read(read_standing).model_copy(update=self._remembered)

    def remember(self, **fields: object) -> None:
        """Change the standing without waiting. It is stored at once, or as soon as it can be."""
        self._remembered = self._remembered | fields
        self._wake.set()

    def belt(self, on_belt: Mapping[int, int], next_id: int) -> None:
        """How many fruit each lot has on the belt, and the id of the next to come."""
        self._belt = on_belt, next_id

    def fruit(self, record: Record) -> None:
        if record.fruit_id >= self.next_id:
            self.belt(self._belt[0], record.fruit_id + 1)
        if self.backlog < BACKLOG:
            self._fruit.append((record, time.time()))
        else:
            self._lost[record.program.lot_id or NO_LOT] += 1

    def carton(self, carton: Carton) -> None:
        """Only its latest state is kept, so that a failing disk builds no backlog of them."""
        with self._cartons_turn:
            self._cartons[carton.id] = carton, time.time()
        others = tuple(each for each in self.leftovers.cartons if each.id != carton.id)
        next_id = max(self.leftovers.next_id, carton.id + 1)
        self.leftovers = Leftovers(others if carton.taken else (*others, carton), next_id)

    def event(self, kind: str, code: str, text: str, who: str = "") -> None:
        row = time.time(), kind, code, who, text
        if len(self._events) < BACKLOG:
            self._events.append(lambda db: db.execute(ADD_EVENT, row))

    def picture(self, fruit_id: int, station: int, worth: int, snapshot: Snapshot) -> None:
        if len(self._pictures) < BACKLOG // 10:  # they are large, and matter less than the fruit
            self._pictures.append((fruit_id, station, worth, snapshot))

    def close(self) -> None:
        self._closing = True
        self._wake.set()
        self._thread.join(3 * _STALLED_S)

    def _run(self) -> None:
        closing = False
        while not closing:
            self._wake.wait(COMMIT_S)
            self._wake.clear()
            closing = self._closing
            self._commit(closing)
            self._written_s = time.monotonic()
        self.ledger.close()

    def _commit(self, closing: bool) -> None:
        """Things leave the backlog only once they are on the disk, so a failure loses none."""
        fruit, events, belt = list(self._fruit), list(self._events), self._belt
        lost, remembered = Counter(dict(self._lost)), self._remembered
        with self._cartons_turn:  # after the fruit, so that none is stored without its carton
            cartons = dict(self._cartons)

        def write(db: sqlite3.Connection, rows: bool) -> None:
            if rows:
                count_fruit(db, fruit[: self._counted], sign=-1)
                add_fruit(db, fruit)
            else:
                count_fruit(db, fruit[self._counted :])
            store_cartons(db, cartons.values())
            self._log(db, events, lost - self._lost_noted)
            if remembered is not self._stored:
                store_standing(db, **remembered)
            gaps.mark(db, *belt, running=not closing)

        if self._wrote_rows(partial(write, rows=True), closing):
            done, self._counted = len(fruit), 0
            self._write_the_rest(fruit)
        elif self._tried(partial(self.ledger.insist, partial(write, rows=False))):
            done = max(len(fruit) - BACKLOG, 0)
            self._counted = len(fruit) - done
        else:
            self._error = self._error or self.damage
            return
        self._lost_noted, self._stored = lost, remembered
        with self._cartons_turn:
            self._cartons = {i: c for i, c in self._cartons.items() if c is not cartons.get(i)}
        _take(self._events, len(events))
        _take(self._fruit, done)

    def _log(self, db: sqlite3.Connection, events: list[Step[object]], lost: Counter[int]) -> None:
        text = "{} fruit went unrecorded while the disk failed."
        stated = (gaps.Gap(lot, "disk", text.format(count)).store for lot, count in lost.items())
        try:
            for step in () if self._log_is_damaged else (*events, *stated):
                step(db)
        except sqlite3.DatabaseError as error:
            self._log_is_damaged = is_damage(error)  # so that the next try can store the fruit
            raise

    def _wrote_rows(self, step: Step[None], closing: bool) -> bool:
        def write() -> None:
            if not self.ledger.has_room():
                raise OSError("the disk is full")
            self.ledger.write(step)

        if time.monotonic() < self._retry_s and not closing:
            return False
        if not self._tried(write):
            self._retry_s = time.monotonic() + _RETRY_S
            return False
        self._error = None
        return True

    def _write_the_rest(self, fruit: list[Timed]) -> None:
        """Each by itself, so that a bad page in one table costs the others nothing."""
        pictures = _take(self._pictures, len(self._pictures))
        for step in (
            partial(add_views, fruit=fruit),
            partial(add_pictures, pictures=pictures, budgets=self.budgets),
            partial(thin, budgets=self.budgets),
            self._tally,
            self._forecast,
        ):
            self._tried(partial(self.ledger.write, step, flushed=False))

    def _tally(self, db: sqlite3.Connection) -> None:
        if time.monotonic() >= self._tally_s and not tally(db):
            self._tally_s = time.monotonic() + _TALLY_S

    def _forecast(self, db: sqlite3.Connection) -> None:
        if time.monotonic() >= self._forecast_s:
            self._forecast_s = time.monotonic() + _FORECAST_S
            self.shortage = shortage(db, self._state_dir)

    def _tried(self, action: Callable[[], object]) -> bool:
        try:
            action()
        except (sqlite3.Error, OSError) as error:
            if is_damage(error):
                self.damage = str(error)
            else:
                self._error = str(error)
            return False
        return True


def _take[T](queue: deque[T], count: int) -> list[T]:
    return [queue.popleft() for _ in range(count)]
