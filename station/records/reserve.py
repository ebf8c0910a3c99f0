"""Room held back on the disk, so that lots, alarms and totals can be stored when it is full."""

import contextlib
import errno
import os
import shutil
import sqlite3
from collections.abc import Callable
from pathlib import Path

_MOST_BYTES = 16_000_000
_DISK_SHARE = 1 / 8
# Whatever filled the disk may take what is given up, so it goes a little at a time.
_SLICE_BYTES = 131_072
_FULL = sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE, sqlite3.SQLITE_IOERR_WRITE


class Reserve:
    def __init__(self, state_dir: Path) -> None:
        self._path = state_dir / "reserve"
        self._bytes = min(_MOST_BYTES, int(shutil.disk_usage(state_dir).total * _DISK_SHARE))

    def refill(self, owed_bytes: int) -> bool:
        """Take back what was spent, and say whether there is room to spare after `owed_bytes`."""
        missing = self._bytes - self._held()
        spare = shutil.disk_usage(self._path.parent).free - missing - owed_bytes > self._bytes / 4
        if spare and missing > 0:
            self._path.touch(0o660)
            with self._path.open("r+b") as stream:
                os.posix_fallocate(stream.fileno(), 0, self._bytes)
        return spare

    def spend_on[T](self, action: Callable[[], T], tidy: Callable[[], object] = lambda: None) -> T:
        """Do `action`, again with more room for as long as it lacks some.

        `tidy` may find room too, so it is tried before any is given up.
        """
        tidied = False
        while True:
            try:
                return action()
            except (OSError, sqlite3.Error) as error:
                if not _is_full(error) or (tidied and not self._held()):
                    raise
            if tidied:
                os.truncate(self._path, max(self._held() - _SLICE_BYTES, 0))
            with contextlib.suppress(sqlite3.Error):
                tidy()
            tidied = True

    def _held(self) -> int:
        return self._path.stat().st_size if self._path.exists() else 0


def _is_full(error: OSError | sqlite3.Error) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    return getattr(error, "sqlite_errorcode", None) in _FULL
