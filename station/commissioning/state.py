"""The checks of a state folder. Each returns what it found, or raises with the remedy."""

import contextlib
import shutil
import sqlite3

from station.commissioning.findings import Caution
from station.config.line import LineConfig
from station.config.users import read_users
from station.errors import InputError, StationError
from station.records.database import FORMAT, connect, damage_in, format_of
from station.records.folder import DATABASE, FORMAT_1_STATE, has_run, refuse_half_restored
from station.records.standing import Standing, read_standing
from station.records.versions import Versions


def records(config: LineConfig) -> str:
    state_dir = config.state_dir
    refuse_half_restored(state_dir)
    if not has_run(state_dir):
        return "none yet"
    if damage := damage_in(state_dir / DATABASE):
        raise StationError(
            f"{state_dir / DATABASE} is damaged: {damage}. Stop the service, and run `station "
            "repair` to keep what is sound, or `station restore` with a backup."
        )
    with contextlib.closing(connect(state_dir)) as db:
        if format_of(db) == FORMAT:
            return "sound"
    if (old := state_dir / FORMAT_1_STATE).exists() and not old.stat().st_size:
        raise StationError(
            f"{old} is empty. Start the line, which takes its lot and recipe from the records; "
            "check them, and reset."
        )
    return "sound; the next start copies and upgrades them"


def versions(config: LineConfig) -> str:
    kept = Versions(config.state_dir)
    if damaged := [str(kept.folder(n)) for n in kept.numbers() if not kept.is_whole(n)]:
        raise StationError(
            f"These are damaged, or their models are: {', '.join(damaged)}. The line runs without "
            "them. Take them from a backup, or move them out of that folder."
        )
    return f"{len(kept.numbers())} kept"


def users(config: LineConfig) -> str:
    return f"{len(read_users(config.state_dir))} may log in"


def space(config: LineConfig) -> str:
    path, budgets = config.state_dir / DATABASE, config.records
    free = shutil.disk_usage(next(folder for folder in path.parents if folder.exists())).free
    most_mb = budgets.pictures_mb + budgets.features_mb + budgets.fruit_mb
    wanted = 1e6 * (most_mb + (budgets.raw_mb if budgets.raw_every else 0))
    wanted = max(wanted - (path.stat().st_size if path.exists() else 0), 0)
    text = f"{free / 1e9:.1f} GB are free, and the budgets may take {wanted / 1e9:.1f} GB more"
    if wanted >= free:  # the line can sort meanwhile, and `disk_low` warns in time
        raise Caution(
            f"{text}, so the disk will fill. Lower those under `records`, or free some space."
        )
    return text


def standing_if_readable(config: LineConfig) -> Standing | None:
    with (
        contextlib.suppress(InputError, sqlite3.Error),
        contextlib.closing(connect(config.state_dir)) as db,
    ):
        return read_standing(db)
    return None
