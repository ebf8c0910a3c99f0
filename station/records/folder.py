"""What a state folder holds, and the place for whatever is taken out of use."""

import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from station.errors import StationError

DATABASE = "records.sqlite"
# Left beside another database, these would be played into it.
SIDE_FILES = f"{DATABASE}-wal", f"{DATABASE}-shm"
RECIPES = "recipes"
RECORDINGS = "recordings"
CAMERAS = "cameras"
FORMAT_1_STATE = "state.yaml"
ASIDE = "aside"
RESTORING = "restoring"
"""It exists only while a restore is exchanging the files."""


def has_run(state_dir: Path) -> bool:
    """The database is made before the first version, so versions without it mean a loss."""
    return (state_dir / DATABASE).exists() or (state_dir / RECIPES).exists()


def set_aside(state_dir: Path, paths: Iterable[Path], why: str) -> Path:
    """Move those of `paths` that exist into a new folder, and return it."""
    (state_dir / ASIDE).mkdir(exist_ok=True)
    prefix = time.strftime(f"%Y-%m-%d-{why}-")
    folder = Path(tempfile.mkdtemp(prefix=prefix, dir=state_dir / ASIDE))
    folder.chmod(state_dir.stat().st_mode)
    for path in paths:
        if path.exists():
            path.rename(folder / path.name)
    return folder


def refuse_half_restored(state_dir: Path) -> None:
    if (state_dir / RESTORING).exists():
        raise StationError(
            f"A restore into {state_dir} was cut short. Run `station restore` again."
        )
