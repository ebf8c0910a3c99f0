"""Slow work, in a process that runs only when the line has time to spare.

Its outcome is kept in its folder, so a restart loses nothing that had finished.
"""

import json
import multiprocessing
import os
import secrets
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from station.errors import StaleError, StationError
from station.files import write_whole
from station.service.control import Json

_OUTCOME = "outcome.json"
_CUT_SHORT = "It was cut short, as by a restart. Begin it again."


@dataclass(frozen=True, slots=True)
class Outcome:
    id: str
    time: float
    result: Json | None = None
    problem: str | None = None


class Job:
    """One at a time."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._lock = folder, threading.Lock()
        self._process: BaseProcess | None = None

    @property
    def running(self) -> bool:
        with self._lock:
            return self._process is not None and self._process.is_alive()

    @property
    def outcome(self) -> Outcome | None:
        """None while it runs, and before it ever has."""
        try:
            return (
                None
                if self.running
                else Outcome(**json.loads((self.folder / _OUTCOME).read_text()))
            )
        except OSError, ValueError, TypeError:
            return None

    def result(self, seen_id: str | None) -> Json:
        """Provided that it is the one that a page showed."""
        outcome = self.outcome
        if outcome is None or outcome.result is None or seen_id not in (None, outcome.id):
            raise StaleError("That result has been used or replaced meanwhile. Look again.")
        return outcome.result

    def start(self, work: Callable[..., Json], *arguments: Any) -> None:
        """`work` is given the folder and the arguments. While one runs, a second does nothing."""
        with self._lock:
            if self._process and self._process.is_alive():
                return
            self.forget()
            begun = Outcome(secrets.token_hex(4), time.time(), problem=_CUT_SHORT)
            _keep(self.folder, begun)
            self._process = multiprocessing.get_context("spawn").Process(
                target=_run, args=(self.folder, begun, work, arguments)
            )
            self._process.start()

    def forget(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


def _run(folder: Path, begun: Outcome, work: Callable[..., Json], arguments: tuple[Any]) -> None:
    # Threads that spin while they wait for each other would use up what little time there is.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    threadpool_limits(1)
    os.nice(19)
    if hasattr(os, "SCHED_IDLE"):
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    try:
        _keep(folder, replace(begun, result=work(folder, *arguments), problem=None))
    except (StationError, OSError, sqlite3.Error) as error:
        _keep(folder, replace(begun, problem=str(error)))


def _keep(folder: Path, outcome: Outcome) -> None:
    write_whole(folder / _OUTCOME, json.dumps(asdict(outcome)).encode())
