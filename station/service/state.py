"""Taking a state folder into use: its lock, and its records upgraded or repaired."""

import contextlib
import fcntl
import sqlite3
from collections.abc import Iterator
from pathlib import Path

import structlog

from station.config.line import LineConfig
from station.errors import InputError, StationError
from station.records.database import is_damage
from station.records.folder import DATABASE, has_run, refuse_half_restored
from station.records.migrations import upgrade
from station.records.recorder import Recorder
from station.records.repair import repair
from station.records.reserve import Reserve
from station.service.control import socket_path
from station.service.systemd import notify

_LONGEST_COPY_S = 6 * 3600
_REST_OF_A_START_S = 300

log = structlog.get_logger()


@contextlib.contextmanager
def holding_devices(state_dir: Path) -> Iterator[None]:
    """Be the only program that uses this line's cameras and board."""
    try:
        state_dir.mkdir(parents=True, exist_ok=True, mode=0o770)
        (state_dir / "lock").touch(0o660)
        lock = (state_dir / "lock").open()
    except OSError as error:
        raise InputError(f"{state_dir}: {error.strerror}. Check state_dir and its owner.") from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StationError(
                "The service holds this line's cameras and board. Stop it first, for example with "
                "`systemctl stop station@LANE`."
            ) from None
        yield


class StateFolder:
    """It outlasts a reload, so that nothing that is waiting for the disk is lost in one."""

    def __init__(self, config: LineConfig) -> None:
        self.path = config.state_dir
        socket_path(self.path)
        with contextlib.ExitStack() as stack:
            stack.enter_context(holding_devices(self.path))
            try:
                _allow(_LONGEST_COPY_S)
                self.recorder = _sound_recorder(config)
            except (sqlite3.Error, OSError) as error:
                raise StationError(
                    f"{self.path / DATABASE} cannot be opened: {error}. The line needs it to know "
                    "its lot. Check the disk, its free space, and the folder's owner."
                ) from None
            _allow(_REST_OF_A_START_S)
            stack.callback(self.recorder.close)
            self.close = stack.pop_all().close


def _allow(seconds: int) -> None:
    notify(f"EXTEND_TIMEOUT_USEC={seconds * 10**6}")


def _sound_recorder(config: LineConfig) -> Recorder:
    state_dir = config.state_dir
    refuse_half_restored(state_dir)
    try:
        if has_run(state_dir) and (copy := Reserve(state_dir).spend_on(lambda: upgrade(state_dir))):
            log.info("the records were upgraded", copy=str(copy))
        return Recorder(state_dir, config.records)
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        log.error("the records are damaged", problem=str(error), outcome=repair(state_dir))
    return Recorder(state_dir, config.records)
