"""Storing a change of program. Its version, its lot and its latch are one transaction."""

import sqlite3
from collections.abc import Callable
from dataclasses import replace

import structlog

from station.errors import StationError
from station.line.alarms import Kind
from station.line.routing import Program
from station.records.folder import set_aside
from station.records.standing import read_standing, store_standing
from station.records.versions import Versions
from station.service.setup import Setup, resumed
from station.service.state import StateFolder

log = structlog.get_logger()


def commit(
    folder: StateFolder,
    program: Program,
    who: str,
    note: str,
    also: Callable[[sqlite3.Connection], None] | None,
) -> Program:
    """Make `program` the one that the line resumes with, and return it with its number and lot.

    If its number is 0 its files are written first, and count for nothing until the commit.
    """
    versions, ledger = Versions(folder.path), folder.recorder.ledger
    number = program.number

    def store(db: sqlite3.Connection) -> Program:
        kept = program if program.number else versions.keep(program, who, note, number)
        store_standing(db, version=number, recipe=program.judge.recipe.name)
        if also:
            also(db)
        return replace(kept, lot_id=read_standing(db).lot_id)

    try:
        number = number or ledger.read(read_standing).version + 1
        return ledger.insist(store)
    except (OSError, sqlite3.Error) as error:
        if number != program.number:
            versions.discard(number)
        raise StationError(
            f"The change could not be stored, so it was not made: {error}. Check the disk."
        ) from None


def take_up(setup: Setup, folder: StateFolder) -> tuple[Setup, tuple[str, ...]]:
    """Return what the line goes on with, once that is stored, and what to tell the operator."""
    recorder, versions = folder.recorder, Versions(folder.path)
    standing = recorder.standing()
    if unused := [versions.folder(n) for n in versions.numbers() if n > standing.version]:
        aside = set_aside(folder.path, unused, "never-used")
        log.warning("a change was cut short, and was not made", files=str(aside))
    setup, choice = resumed(setup, standing)
    latched = standing.latched
    if choice.damage:
        latched = latched | {Kind.STATE_DAMAGED.name.lower(): choice.damage}
        setup = replace(setup, standing=standing.model_copy(update={"latched": latched}))

    def also(db: sqlite3.Connection) -> None:
        store_standing(db, configured=setup.configured, latched=latched)

    if not setup.program.number:
        setup = replace(setup, program=commit(folder, setup.program, "", choice.note, also))
    recorder.remember(configured=setup.configured, latched=latched)
    recorder.budgets = setup.config.records

    program = setup.program
    if (kept := versions.about(program.number).model_version) != program.judge.model.version:
        text = (
            f"Version {program.number} of {program.judge.recipe.name} keeps its limits, but "
            f"today's shipped forest takes the place of its starter forest, {kept}."
        )
        log.warning("the model is replaced", text=text)
        recorder.event("action", "upgrade", text)
    return setup, choice.news
