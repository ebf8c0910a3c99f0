"""The state folder: what the line resumes with, and the lock on its devices."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import Field

from station.config import document
from station.config.document import Section
from station.errors import InputError, StationError

_STATE_FILE = "state.yaml"


class Resume(Section):
    format: int = Field(1, ge=1, le=1)
    configured: str | None = Field(None, description="a digest of the config's recipe and outlets")
    version: int | None = Field(None, description="the version in use, until that digest changes")
    lot_id: int | None = None
    latched: tuple[str, ...] = ()
    belt_levels: dict[str, float] = Field({}, description="the usual light at each station")

    @classmethod
    def load(cls, state_dir: Path) -> "Resume":
        path = state_dir / _STATE_FILE
        return document.read(path, cls) if path.exists() else cls()

    def save(self, state_dir: Path) -> None:
        document.write(state_dir / _STATE_FILE, self)


@contextmanager
def holding_devices(state_dir: Path) -> Iterator[None]:
    """Be the only program that uses this line's cameras and board."""
    try:
        state_dir.mkdir(parents=True, exist_ok=True, mode=0o770)
        (state_dir / "lock").touch()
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
