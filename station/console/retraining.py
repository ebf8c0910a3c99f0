"""One retraining at a time, in a process that runs only when the line has time to spare."""

import multiprocessing
import os
import threading
from concurrent.futures import Future, ProcessPoolExecutor
from pathlib import Path

from station.errors import StationError


class Retraining:
    def __init__(self, state_dir: Path) -> None:
        self.folder = state_dir / "candidate"
        self._state_dir, self._lock = state_dir, threading.Lock()
        self._job: Future[dict[str, object]] | None = None

    @property
    def running(self) -> bool:
        return self._job is not None and not self._job.done()

    @property
    def problem(self) -> str | None:
        error = self._job.exception() if self._job and self._job.done() else None
        return str(error) if error else None

    @property
    def result(self) -> dict[str, object] | None:
        return self._job.result() if self._job and self._job.done() and not self.problem else None

    def start(self, version: int) -> None:
        with self._lock:
            if self.running:
                raise StationError("A retraining is already under way.")
            pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
            self._job = pool.submit(_retrain, self._state_dir, version, self.folder)
            pool.shutdown(wait=False)

    def forget(self) -> None:
        self._job = None


def _retrain(state_dir: Path, version: int, out: Path) -> dict[str, object]:
    os.nice(19)
    if hasattr(os, "SCHED_IDLE"):
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    from station.learn.teach import retrain

    return retrain(state_dir, version, out)
