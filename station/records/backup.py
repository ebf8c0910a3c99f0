"""A state folder in one zip file, and the way back."""

import contextlib
import os
import shutil
import sqlite3
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from isal import isal_zlib

from station.config.line import LineConfig
from station.config.users import USERS
from station.errors import InputError, StationError
from station.files import replacing
from station.line.controller import station_name
from station.records import folder
from station.records.database import SET_NOTE, connect, damage_in, note, open_file
from station.records.folder import DATABASE, set_aside
from station.records.gaps import RESTORED
from station.records.standing import next_fruit_id, next_lot_id

_STATE = "state"
_CHUNK_BYTES = 2**20
_FILES = folder.RECIPES, USERS, folder.CAMERAS, folder.FORMAT_1_STATE, folder.RECORDINGS


def back_up(
    state_dir: Path, out: Path, extras: Mapping[str, Path] | None = None, as_it_is: bool = False
) -> None:
    """Safe while the line runs. `extras` are further files, by their names in the zip.

    `as_it_is` is for an upgrade, which must copy even damaged records, and changes no recording.
    It must hold the folder's lock, and have no connection to the records open.
    """
    folder.refuse_half_restored(state_dir)
    names = [name for name in _FILES if not (as_it_is and name == folder.RECORDINGS)]
    try:
        still = as_it_is and _is_all_in_its_file(state_dir)
        with replacing(out) as draft, contextlib.ExitStack() as stack:
            records = (
                state_dir / DATABASE if still else stack.enter_context(_snapshot(state_dir, draft))
            )
            if not as_it_is and (damage := damage_in(records)):
                raise StationError(
                    f"{state_dir / DATABASE} is damaged ({damage}), so no copy was made. Stop the "
                    "service, run `station repair`, and try again."
                )
            draft.touch(0o660)  # it holds the users' password hashes
            with zipfile.ZipFile(draft, "w") as archive:
                _add(archive, records, f"{_STATE}/{DATABASE}")
                # These are listed after the snapshot, so they include all that it refers to.
                for path in _files(state_dir, names):
                    with contextlib.suppress(FileNotFoundError):  # a change that was taken back
                        _add(archive, path, f"{_STATE}/{path.relative_to(state_dir)}")
                for name, path in (extras or {}).items():
                    _add(archive, path, name)
    except (OSError, sqlite3.OperationalError) as error:
        raise StationError(
            f"{out} could not be written: {error}. It needs a folder that you may write to, with "
            f"room for {'' if as_it_is else 'twice '}{DATABASE}."
        ) from None


def with_calibrations(config_file: Path, config: LineConfig) -> dict[str, Path]:
    """A line's config and the files that it names, as `extras`."""
    return {f"config/{config_file.name}": config_file} | {
        f"config/{station_name(i)}/{station.calibration.name}": station.calibration
        for i, station in enumerate(config.stations)
        if station.calibration and station.calibration.exists()
    }


def _add(archive: zipfile.ZipFile, path: Path, name: str) -> None:
    entry = zipfile.ZipInfo.from_file(path, name, strict_timestamps=False)
    entry.compress_type = zipfile.ZIP_DEFLATED
    with path.open("rb") as source, archive.open(entry, "w") as member:
        # ISA-L deflates as well as zlib's fastest level, in a seventh of the time. zipfile has no
        # setting for it, but would only go back to zlib if this name changed.
        member._compressor = isal_zlib.compressobj(wbits=-zlib.MAX_WBITS)  # type: ignore[attr-defined]
        shutil.copyfileobj(source, member, _CHUNK_BYTES)


def _is_all_in_its_file(state_dir: Path) -> bool:
    """Play the database's log into it, unless a reader from before the last write is in the way."""
    with contextlib.closing(connect(state_dir, as_stored=True)) as db:
        _, logged, played = db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
    return bool(0 <= logged == played)


@contextlib.contextmanager
def _snapshot(state_dir: Path, beside: Path) -> Iterator[Path]:
    path = beside.with_name(f"{beside.name}.sqlite")
    try:
        with (
            contextlib.closing(connect(state_dir, as_stored=True)) as db,
            contextlib.closing(sqlite3.connect(path)) as copy,
        ):
            copy.execute("PRAGMA synchronous = OFF")  # only the zip has to reach the disk
            db.backup(copy)  # in one step, so it is of one moment and never has to start again
        yield path
    finally:
        path.unlink(missing_ok=True)


def _files(state_dir: Path, names: list[str]) -> list[Path]:
    found = (path for name in names for path in (state_dir / name, *(state_dir / name).rglob("*")))
    return sorted(path for path in found if path.is_file() and path.suffix != ".draft")


def restore(copy: Path, state_dir: Path) -> Path:
    """Return where the folder's former files are kept. Call it with the folder's lock.

    Nothing is replaced until the whole copy has been unpacked and found sound.
    """
    unpacked, marker = state_dir / "unpacked", state_dir / folder.RESTORING
    shutil.rmtree(unpacked, ignore_errors=True)
    try:
        state = _unpack(copy, unpacked)
        _follow_on(state / DATABASE, state_dir)
        _hand_over(state, state_dir)
        marker.touch()
        os.sync()
        present = [state_dir / name for name in (*folder.SIDE_FILES, DATABASE, *_FILES)]
        if not (state / folder.RECORDINGS).exists():  # an upgrade's copy leaves them out
            present.remove(state_dir / folder.RECORDINGS)
        aside = set_aside(state_dir, present, "replaced")
        for name in (*_FILES, DATABASE):
            if (state / name).exists():
                (state / name).rename(state_dir / name)
        _hand_over(aside.parent, state_dir)
        marker.unlink()
    finally:
        shutil.rmtree(unpacked, ignore_errors=True)
    return aside


def _unpack(copy: Path, into: Path) -> Path:
    remedy = "Nothing was changed. Give a file that `station backup` wrote."
    try:
        with zipfile.ZipFile(copy) as archive:
            archive.getinfo(f"{_STATE}/{DATABASE}")
            if (size := sum(m.file_size for m in archive.infolist())) > shutil.disk_usage(
                into.parent
            ).free:
                raise StationError(
                    f"{copy} needs {size / 1e6:,.0f} MB free in {into.parent}, since the present "
                    "files are kept. Nothing was changed. Free some space."
                )
            archive.extractall(into)
    except zipfile.BadZipFile, zlib.error, EOFError, KeyError:
        raise InputError(f"{copy} is damaged, or is not a backup. {remedy}") from None
    if damage := damage_in(into / _STATE / DATABASE):
        raise InputError(f"The records in {copy} are damaged ({damage}). {remedy}")
    return into / _STATE


def _follow_on(restored: Path, state_dir: Path) -> None:
    """Numbers that were given out after the copy was taken are not to be given again."""
    notes: dict[str, float] = {}
    with (
        contextlib.suppress(StationError, sqlite3.Error),
        contextlib.closing(connect(state_dir, as_stored=True)) as present,
    ):
        notes = {"next_id": next_fruit_id(present), "next_lot": next_lot_id(present)}
    with contextlib.closing(open_file(restored)) as db, db:
        db.executemany(SET_NOTE, [(name, max(n, note(db, name))) for name, n in notes.items()])
        db.execute(SET_NOTE, (RESTORED, note(db, "alive")))


def _hand_over(tree: Path, state_dir: Path) -> None:
    """Whoever restores, the service must be able to write."""
    owner = state_dir.stat()
    for path in (tree, *tree.rglob("*")):
        with contextlib.suppress(PermissionError):  # only root can give a file away
            path.chmod(owner.st_mode | 0o770 if path.is_dir() else 0o660)
            os.chown(path, owner.st_uid, owner.st_gid)
